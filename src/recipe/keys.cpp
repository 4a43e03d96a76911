#include "recipe/keys.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"

namespace paceline {
namespace {

using fields::choice;
using fields::extent;
using fields::flag;
using fields::integer;
using fields::real;

constexpr int kMaxSide = 4096;
constexpr int kMaxFilters = 1'000'000;
constexpr int kMaxUnits = 100'000'000;
constexpr int kMaxBatch = 100'000'000;
constexpr int64_t kMaxEpochs = 1'000'000'000;
constexpr int64_t kMaxSteps = 1'000'000'000'000;
// Both stay well inside what a float holds.
constexpr double kTiny = 1e-30;
constexpr double kHuge = 1e30;

/// Where `key` was written, or else its table.
const std::string& origin_of(const Value& written, std::string_view key) {
  const Value* entry = written.find(key);
  return (entry != nullptr ? *entry : written).origin;
}

void set_default(const Value& written, std::string_view key, double& member, double value) {
  if (written.find(key) == nullptr) member = value;
}

void finish_layer(Layer& layer, const Value& written) {
  if (layer.same_padding && layer.stride != Extent{1, 1}) {
    reject("{}: padding = \"same\" needs stride 1; give the padding as a number", layer.origin);
  }
  if (layer.type != LayerType::kMaxPool && layer.type != LayerType::kAvgPool) return;
  if (written.find("stride") == nullptr) layer.stride = layer.window;
  if (2 * layer.padding.height > layer.window.height ||
      2 * layer.padding.width > layer.window.width) {
    reject("{}: a pool's padding may be at most half its size", layer.origin);
  }
}

void finish_model(const ModelSettings& model, const Value& written) {
  if (model.layers.empty()) {
    reject("{}: model.layers needs at least one layer", origin_of(written, "layers"));
  }
}

/// `steps` decides over `epochs`, but an override that does nothing would be a trap.
void finish_train(TrainSettings& train, const Value& written) {
  const Value* epochs = written.find("epochs");
  const Value* steps = written.find("steps");
  if (epochs == nullptr || steps == nullptr || !epochs->overridden) return;
  if (steps->overridden) {
    log::warn(fmt::format("{} has no effect, since {} decides", epochs->origin, steps->origin));
  } else {
    log::warn(fmt::format("{}: train.steps is dropped for {}", steps->origin, epochs->origin));
    train.steps.reset();
  }
}

void finish_optimizer(OptimizerSettings& optimizer, const Value& written) {
  if (optimizer.type == OptimizerType::kAdamW) {
    set_default(written, "weight_decay", optimizer.weight_decay, 0.01);
  } else if (optimizer.type == OptimizerType::kAdagrad) {
    set_default(written, "learning_rate", optimizer.learning_rate, 0.01);
    set_default(written, "eps", optimizer.eps, 1e-10);
  } else if (optimizer.type == OptimizerType::kAdadelta) {
    set_default(written, "learning_rate", optimizer.learning_rate, 1);
    set_default(written, "eps", optimizer.eps, 1e-6);
  }
  if (optimizer.nesterov && optimizer.momentum == 0) {
    reject("{}: optimizer.nesterov needs a momentum above 0", origin_of(written, "nesterov"));
  }
}

Table table_of(DataSettings& data) {
  return {
      "data",
      {
          Key("source", fields::text(data.source), "the data set"),
          Key("validation", fields::portion(data.validation), "the samples to validate on"),
          Key("split_seed", integer(data.split_seed, 0, INT64_MAX), "picks the validation samples"),
          Key("normalize", choice(data.normalize), "how each channel or feature is scaled"),
          Key("sampler", choice(data.sampler), "how an epoch draws its samples"),
          Key("pad", integer(data.pad, 0, kMaxSide), "zeros around each image"),
      }};
}

Table table_of(TrainSettings& train) {
  return {
      "train",
      {
          Key("epochs", integer(train.epochs, 0, kMaxEpochs), "passes over the training samples"),
          Key("steps", integer(train.steps, 0, kMaxSteps), "updates; decides instead of epochs"),
          Key("batch_size", integer(train.batch_size, 1, kMaxBatch), "samples in one step"),
      },
      [&train](const Value& written) { finish_train(train, written); }};
}

Table table_of(OptimizerSettings& optimizer) {
  using enum OptimizerType;
  return {
      "optimizer",
      {
          Key("type", choice(optimizer.type), "the update rule"),
          Key("learning_rate", real(optimizer.learning_rate, 0, kHuge), "the schedule's peak"),
          Key("momentum", real(optimizer.momentum, 0, 1), "what stays of the velocity").only(kSgd),
          Key("nesterov", flag(optimizer.nesterov), "Nesterov's form of momentum").only(kSgd),
          Key("weight_decay", real(optimizer.weight_decay, 0, kHuge), "pulls weights to zero"),
          Key("betas", fields::decay_pair(optimizer.betas), "what stays of the two moments")
              .only(kAdam, kAdamW),
          Key("rho", real(optimizer.rho, 0, 1), "what stays of the running squares")
              .only(kAdadelta),
          Key("eps", real(optimizer.eps, kTiny, kHuge), "keeps the divisor from zero")
              .only(kAdam, kAdamW, kAdagrad, kAdadelta),
      },
      [&optimizer](const Value& written) { finish_optimizer(optimizer, written); }};
}

Table table_of(ScheduleSettings& schedule) {
  return {"schedule",
          {
              Key("type", choice(schedule.type), "how the rate falls after the warm-up"),
              Key("warmup", real(schedule.warmup, 0, 1),
                  "the share of the run in which the rate climbs"),
          }};
}

}  // namespace

Table table_of(Layer& layer) {
  using enum LayerType;
  return {
      "",
      {
          Key("type", choice(layer.type), "the kind of layer").required(),
          Key("filters", integer(layer.outputs, 1, kMaxFilters), "output channels")
              .only(kConv)
              .required(),
          Key("units", integer(layer.outputs, 1, kMaxUnits), "outputs").only(kDense).required(),
          Key("kernel", extent(layer.window, 1, kMaxSide), "a filter's size")
              .only(kConv)
              .required(),
          Key("size", extent(layer.window, 1, kMaxSide), "the window's size")
              .only(kMaxPool, kAvgPool)
              .required(),
          Key("stride", extent(layer.stride, 1, kMaxSide), "the step between windows")
              .only(kConv, kMaxPool, kAvgPool),
          Key("padding", fields::padding(layer.padding, layer.same_padding, kMaxSide),
              "zeros on each side")
              .only(kConv),
          Key("padding", extent(layer.padding, 0, kMaxSide), "a border on each side")
              .only(kMaxPool, kAvgPool),
          Key("ceil_mode", flag(layer.ceil_mode), "rounds the output size up")
              .only(kMaxPool, kAvgPool),
          Key("bias", flag(layer.bias), "adds a learned offset").only(kConv, kDense),
          Key("rate", real(layer.rate, 0, 1), "the share of values dropped").only(kDropout),
          Key("eps", real(layer.eps, kTiny, kHuge), "added to the variance").only(kBatchNorm),
          Key("momentum", real(layer.momentum, 0, 1), "a batch's share in the running statistics")
              .only(kBatchNorm),
          Key("layers", fields::layers(layer.layers), "the main branch").only(kResidual).required(),
          Key("shortcut", fields::layers(layer.shortcut), "the branch added to it").only(kResidual),
      },
      [&layer](const Value& written) { finish_layer(layer, written); }};
}

Table table_of(ModelSettings& model) {
  return {"model",
          {
              Key("loss", choice(model.loss), "what training minimises"),
              Key("label_smoothing", real(model.label_smoothing, 0, 1),
                  "the target's share spread over all classes"),
              Key("init", choice(model.init), "how conv and dense layers start"),
              Key("layers", fields::layers(model.layers), "the net, from its input on").required(),
          },
          [&model](const Value& written) { finish_model(model, written); }};
}

Table table_of(Settings& settings) {
  return {
      .keys =
          {
              Key("seed", integer(settings.seed, 0, INT64_MAX), "fixes weights, order and dropout"),
              Key("precision", choice(settings.precision), "the arithmetic"),
          },
      .sections = {table_of(settings.data), table_of(settings.model), table_of(settings.train),
                   table_of(settings.optimizer), table_of(settings.schedule)}};
}

bool Table::applies(const Key& key) const {
  return key.types.empty() || std::ranges::count(key.types, type(), toml_string) > 0;
}

}  // namespace paceline
