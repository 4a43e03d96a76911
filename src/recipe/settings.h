#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/shape.h"
#include "recipe/by_epoch.h"

namespace paceline {

/// A size along rows and columns. Recipes write `3` or `[3, 5]`.
struct Extent {
  int height = 0;
  int width = 0;

  bool operator==(const Extent&) const = default;
};

/// How long something lasts, or how often it happens. Recipes write "500 steps" or "never".
struct Interval {
  enum class Unit { kNever, kSteps, kEpochs, kSeconds };

  Unit unit = Unit::kNever;
  /// Whole, except for seconds.
  double count = 0;

  bool never() const { return unit == Unit::kNever; }
  bool operator==(const Interval&) const = default;
};

enum class InitialiserType {
  kPytorch,
  kLecunNormal,
  kLecunUniform,
  kHeNormal,
  kHeUniform,
  kGlorotNormal,
  kGlorotUniform,
  kNormal,
  kTruncatedNormal,
  kUniform,
  kZeros,
  kConstant,
};

/// How a tensor of a conv or dense layer starts.
struct Initialiser {
  InitialiserType type = InitialiserType::kPytorch;
  /// A factor on each value. Before it, a constant is 1.
  double scale = 1;

  bool operator==(const Initialiser&) const = default;
};

/// Factors for a layer's two trainable tensors.
struct Multipliers {
  double weights = 1;
  double bias = 1;

  bool operator==(const Multipliers&) const = default;
};

enum class LayerType {
  kConv,
  kDense,
  kMaxPool,
  kAvgPool,
  kGlobalAvgPool,
  kBatchNorm,
  kResidual,
  kRelu,
  kTanh,
  kSigmoid,
  kGelu,
  kDropout,
  kFlatten,
};

/// One entry of `model.layers`. Each type uses only some of the fields.
struct Layer {
  LayerType type = LayerType::kRelu;
  /// Where it was written, for messages: "net.toml:12". May be empty.
  std::string origin;

  int outputs = 0;  ///< A conv's `filters`, a dense layer's `units`.
  bool bias = true;
  /// These replace the model's.
  std::optional<Initialiser> init;
  std::optional<Initialiser> bias_init;
  Multipliers rate_multiplier;
  Multipliers decay_multiplier;

  Extent window;        ///< A conv's `kernel`, a pool's `size`.
  Extent stride{1, 1};  ///< A pool's defaults to its size.
  Extent padding;
  bool same_padding = false;  ///< A conv's `padding = "same"`.
  bool ceil_mode = false;     ///< A pool rounds its output size up.

  double rate = 0.5;  ///< Dropout's.

  double eps = 1e-5;      ///< Batch norm's.
  double momentum = 0.1;  ///< Batch norm's.

  std::vector<Layer> layers;  ///< A residual's main branch.
  std::vector<Layer> shortcut;

  bool operator==(const Layer&) const = default;
};

enum class Loss { kCrossEntropy, kMse };

/// Stands for a word in a recipe, among other kinds of value.
struct Automatic {
  bool operator==(const Automatic&) const = default;
};

/// None, "balanced", one for each class in order, or some by name.
using ClassWeights =
    std::variant<std::monostate, Automatic, std::vector<double>, std::map<std::string, double>>;

struct ModelSettings {
  Loss loss = Loss::kCrossEntropy;
  double label_smoothing = 0;
  ClassWeights class_weights;
  Initialiser init;
  /// Unless given, PyTorch's goes with PyTorch's weights, and zero with any others.
  std::optional<Initialiser> bias_init;
  /// Empty only for a CustomLearner.
  std::vector<Layer> layers;

  /// Whether it predicts a number and not a class: its loss is mse, and it ends with one value
  /// or has no layers.
  bool is_regression() const;
  bool operator==(const ModelSettings&) const = default;
};

enum class Normalize { kStandard, kMean, kNone };
enum class SamplerType { kShuffle, kInOrder, kUniform, kBalanced };

enum class DecimalMark { kAuto, kPoint, kComma };

/// A table's column by its name, or by its place: from 1, or from -1 at the end.
using ColumnName = std::variant<int64_t, std::string>;

struct DataSettings {
  std::string source;
  /// None, the data's own split if it has one, a count, a fraction or a path.
  std::variant<std::monostate, Automatic, int64_t, double, std::string> validation = Automatic{};
  /// A path that takes the place of the data's own test split.
  std::string test;
  int64_t split_seed = 0;
  Normalize normalize = Normalize::kStandard;
  bool normalize_targets = true;
  SamplerType sampler = SamplerType::kShuffle;
  int pad = 0;
  /// What image files are resized to, or rows are seen as.
  std::optional<Shape> shape;
  bool skip_broken = false;

  std::optional<ColumnName> label;
  std::vector<ColumnName> ignore;
  std::vector<ColumnName> ids;
  std::vector<ColumnName> categories;
  std::optional<bool> header;
  DecimalMark decimal = DecimalMark::kAuto;

  bool operator==(const DataSettings&) const = default;
};

/// The most that a training image is changed by, either way.
struct AugmentSettings {
  /// In whole pixels.
  int shift = 0;
  bool flip = false;
  /// In degrees.
  double rotate = 0;
  /// As a share of its size.
  double scale = 0;

  bool any() const { return *this != AugmentSettings{}; }
  bool operator==(const AugmentSettings&) const = default;
};

enum class Keep { kBest, kLast };
enum class Monitor { kAccuracy, kLoss };

struct TrainSettings {
  int64_t epochs = 10;
  std::optional<int64_t> steps;
  ByEpoch<int> batch_size = 256;
  Interval validate_every{Interval::Unit::kEpochs, 1};
  Monitor monitor = Monitor::kAccuracy;
  Keep keep = Keep::kBest;
  Interval confusion_every;
  Interval checkpoint_every{Interval::Unit::kSeconds, 60};
  bool freeze = false;

  bool operator==(const TrainSettings&) const = default;
};

enum class OptimizerType { kSgd, kAdam, kAdamW, kAdagrad, kAdadelta };

/// As in torch.optim. The parser fills in the defaults that depend on the type.
struct OptimizerSettings {
  OptimizerType type = OptimizerType::kSgd;
  double learning_rate = 1e-3;
  ByEpoch<double> momentum = 0;
  bool nesterov = false;
  /// The rate and the momentum are those of one sample, and a step's follow from its batch.
  bool per_sample = false;
  /// A gradient enters the velocity times 1 - momentum.
  bool unit_gain = false;
  /// The rate scales what enters the velocity, and not what leaves it.
  bool rate_in_velocity = false;
  double weight_decay = 0;
  std::array<double, 2> betas{0.9, 0.999};
  double rho = 0.9;  ///< AdaDelta's.
  double eps = 1e-8;
  /// 0 for no clipping.
  double clip_norm = 0;
  double clip_value = 0;

  bool operator==(const OptimizerSettings&) const = default;
};

enum class ScheduleType {
  kConstant,
  kLinear,
  kCosine,
  kStep,
  kExponential,
  kInverse,
  kOneCycle,
  kPlateau
};
enum class ScheduleUnit { kEpoch, kStep };
enum class Baseline { kBest, kPrevious };

/// Each type uses only some of the fields. The parser fills in the defaults that depend on it.
struct ScheduleSettings {
  ScheduleType type = ScheduleType::kConstant;
  double warmup = 0;

  ScheduleUnit unit = ScheduleUnit::kEpoch;
  double gamma = 0.1;
  double power = 0.75;
  /// A step schedule has one of these.
  std::optional<int64_t> step_size;
  std::vector<int64_t> milestones;

  /// As in torch.optim.lr_scheduler.OneCycleLR.
  double div_factor = 25;
  double final_div_factor = 1e4;
  bool cycle_momentum = false;
  double base_momentum = 0.85;
  double max_momentum = 0.95;

  /// As in ReduceLROnPlateau.
  double factor = 0.1;
  int64_t patience = 10;
  double threshold = 1e-4;
  Baseline compare_with = Baseline::kBest;
  double stop_below = 0;

  bool operator==(const ScheduleSettings&) const = default;
};

struct EarlyStoppingSettings {
  Interval patience;
  /// Theano's form: a gain at time t gives the run until this multiple of t.
  std::optional<double> patience_increase;
  double threshold = 0;

  bool operator==(const EarlyStoppingSettings&) const = default;
};

enum class StrategyType { kAllReduce, kParameterServer, kElastic, kBlockMomentum };
enum class Sync { kHard, kSoft, kAsync };
enum class ServerMode { kSendReceive, kSendBroadcast };

/// Each strategy uses only some of the fields. Defaults that depend on the count of workers are
/// left unset.
struct ParallelSettings {
  StrategyType strategy = StrategyType::kAllReduce;

  int staleness = 0;
  bool one_bit = false;
  Interval warm_start;
  std::optional<int64_t> micro_batches;

  Sync sync = Sync::kSoft;
  /// The n of n-softsync.
  int updates_per_step = 1;
  ServerMode mode = ServerMode::kSendReceive;
  int64_t broadcast_every = 1;
  bool scale_by_staleness = true;
  std::optional<int64_t> max_staleness;

  int64_t period = 10;
  std::optional<double> alpha;
  std::optional<double> block_momentum;
  double block_rate = 1;
  bool block_nesterov = false;
  bool reset_momentum = true;

  bool operator==(const ParallelSettings&) const = default;
};

enum class Precision { kFp32, kBf16 };

/// A checked recipe with every default filled in.
struct Settings {
  int64_t seed = 0;
  Precision precision = Precision::kFp32;
  DataSettings data;
  AugmentSettings augment;
  ModelSettings model;
  TrainSettings train;
  OptimizerSettings optimizer;
  ScheduleSettings schedule;
  EarlyStoppingSettings early_stopping;
  ParallelSettings parallel;

  bool operator==(const Settings&) const = default;
};

/// The type as recipes spell it, such as "max_pool".
std::string name_of(LayerType type);
std::string name_of(StrategyType type);

}  // namespace paceline
