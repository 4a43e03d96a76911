#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace paceline {

/// A size along rows and columns. Recipes write `3` or `[3, 5]`.
struct Extent {
  int height = 0;
  int width = 0;

  bool operator==(const Extent&) const = default;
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

enum class Loss { kCrossEntropy };

/// How conv and dense layers start.
enum class Initialiser {
  kPytorch,      ///< Weights and biases uniform within 1/sqrt(fan-in).
  kLecunNormal,  ///< Weights N(0, 1/fan-in), biases zero.
  kHeNormal,     ///< Weights N(0, 2/fan-in), biases zero.
};

struct ModelSettings {
  Loss loss = Loss::kCrossEntropy;
  double label_smoothing = 0;
  Initialiser init = Initialiser::kPytorch;
  std::vector<Layer> layers;

  bool operator==(const ModelSettings&) const = default;
};

enum class Normalize { kStandard, kNone };
enum class SamplerType { kShuffle, kInOrder, kUniform, kBalanced };

struct DataSettings {
  std::string source;
  /// None, a count, a fraction or a path.
  std::variant<std::monostate, int64_t, double, std::string> validation;
  int64_t split_seed = 0;
  Normalize normalize = Normalize::kStandard;
  SamplerType sampler = SamplerType::kShuffle;
  int pad = 0;

  bool operator==(const DataSettings&) const = default;
};

struct TrainSettings {
  int64_t epochs = 10;
  std::optional<int64_t> steps;
  int batch_size = 256;

  bool operator==(const TrainSettings&) const = default;
};

enum class OptimizerType { kSgd, kAdam, kAdamW, kAdagrad, kAdadelta };

/// As in torch.optim. The parser fills in the defaults that depend on the type.
struct OptimizerSettings {
  OptimizerType type = OptimizerType::kSgd;
  double learning_rate = 1e-3;
  double momentum = 0;
  bool nesterov = false;
  double weight_decay = 0;
  std::array<double, 2> betas{0.9, 0.999};
  double rho = 0.9;  ///< AdaDelta's.
  double eps = 1e-8;

  bool operator==(const OptimizerSettings&) const = default;
};

enum class ScheduleType { kConstant, kLinear, kCosine };

struct ScheduleSettings {
  ScheduleType type = ScheduleType::kConstant;
  double warmup = 0;

  bool operator==(const ScheduleSettings&) const = default;
};

enum class Precision { kFp32 };

/// A checked recipe with every default filled in.
struct Settings {
  int64_t seed = 0;
  Precision precision = Precision::kFp32;
  DataSettings data;
  ModelSettings model;
  TrainSettings train;
  OptimizerSettings optimizer;
  ScheduleSettings schedule;

  bool operator==(const Settings&) const = default;
};

/// The type as recipes spell it, such as "max_pool".
std::string name_of(LayerType type);

}  // namespace paceline
