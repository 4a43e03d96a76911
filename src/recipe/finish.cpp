#include "recipe/finish.h"

#include <cmath>
#include <type_traits>

#include "base/error.h"
#include "base/log.h"

namespace paceline {
namespace {

/// Where `key` was written, or else its table.
const std::string& origin_of(const Value& written, std::string_view key) {
  const Value* entry = written.find(key);
  return (entry != nullptr ? *entry : written).origin;
}

template <class Member>
void set_default(const Value& written, std::string_view key, Member& member,
                 std::type_identity_t<Member> value) {
  if (written.find(key) == nullptr) member = value;
}

/// The entry `key` under the heading `section`, or null.
const Value* find_in(const Value& recipe, std::string_view section, std::string_view key) {
  const Value* table = recipe.find(section);
  return table != nullptr ? table->find(key) : nullptr;
}

/// PyTorch cycles the momentum by default, but here that would silently undo one that was written.
void finish_momentum_cycle(Settings& settings, const Value& written) {
  using enum OptimizerType;
  OptimizerSettings& optimizer = settings.optimizer;
  ScheduleSettings& schedule = settings.schedule;
  const bool can_cycle =
      optimizer.type != kAdagrad && optimizer.type != kAdadelta && !optimizer.per_sample;
  const Value* asked = find_in(written, "schedule", "cycle_momentum");
  if (asked == nullptr) {
    const char* key = optimizer.type == kSgd ? "momentum" : "betas";
    const bool has_bounds = find_in(written, "schedule", "base_momentum") != nullptr ||
                            find_in(written, "schedule", "max_momentum") != nullptr;
    schedule.cycle_momentum =
        can_cycle && (has_bounds || find_in(written, "optimizer", key) == nullptr);
  } else if (schedule.cycle_momentum && !can_cycle) {
    reject("{}: schedule.cycle_momentum needs adam, adamw, or sgd without per_sample",
           asked->origin);
  }
  if (!schedule.cycle_momentum || optimizer.type != kSgd) return;
  const Value* momentum = find_in(written, "optimizer", "momentum");
  if (momentum != nullptr && optimizer.momentum != schedule.max_momentum) {
    log::recipe.warn(
        fmt::format("{}: optimizer.momentum has no effect, since schedule.cycle_momentum is true",
                    momentum->origin));
  }
  optimizer.momentum = schedule.max_momentum;
}

/// A momentum that was meant for a step all but vanishes if it is taken for one sample's.
void warn_of_vanishing_momentum(const Settings& settings, const Value& written) {
  constexpr double kLeastOfAStep = 1e-3;
  for (const auto& [epoch, momentum] : settings.optimizer.momentum.changes) {
    const double of_step = std::pow(momentum, settings.train.batch_size.at(epoch));
    if (momentum == 0 || of_step >= kLeastOfAStep) continue;
    return log::recipe.warn(
        fmt::format("{}: with per_sample, a momentum of {} is {:.1g} for a whole batch",
                    find_in(written, "optimizer", "momentum")->origin, momentum, of_step));
  }
}

void require_validation(const Settings& settings, const Value& asking, std::string_view what) {
  if (std::holds_alternative<std::monostate>(settings.data.validation)) {
    reject("{}: {} needs samples to validate on; set data.validation", asking.origin, what);
  }
  if (settings.train.validate_every.never()) {
    reject("{}: {} needs a train.validate_every other than \"never\"", asking.origin, what);
  }
}

/// A number has no classes to count, weigh or confuse.
void finish_regression(Settings& settings, const Value& written) {
  const auto refuse = [&](bool is_set, const char* section, const char* key) {
    const Value* entry = find_in(written, section, key);
    if (!is_set || entry == nullptr) return;
    reject(
        "{}: {}.{} = {} needs classes, but a model with the loss mse and one output predicts a "
        "number",
        entry->origin, section, key, entry->describe());
  };
  refuse(settings.model.label_smoothing > 0, "model", "label_smoothing");
  refuse(settings.data.sampler == SamplerType::kBalanced, "data", "sampler");
  refuse(!settings.train.confusion_every.never(), "train", "confusion_every");
  refuse(settings.train.monitor == Monitor::kAccuracy, "train", "monitor");
  settings.train.monitor = Monitor::kLoss;
}

}  // namespace

void finish_layer(Layer& layer, const Value& written) {
  if (layer.same_padding && layer.stride != Extent{1, 1}) {
    reject("{}: padding = \"same\" needs stride 1; give the padding as a number", layer.origin);
  }
  if (layer.bias_init && !layer.bias)
    reject("{}: bias_init is given, but bias is false", layer.origin);
  if (layer.type != LayerType::kMaxPool && layer.type != LayerType::kAvgPool) return;
  if (written.find("stride") == nullptr) layer.stride = layer.window;
  if (2 * layer.padding.height > layer.window.height ||
      2 * layer.padding.width > layer.window.width) {
    reject("{}: a pool's padding may be at most half its size", layer.origin);
  }
}

void finish_model(const ModelSettings& model, const Value& written) {
  if (model.loss != Loss::kCrossEntropy && model.class_weights != ClassWeights()) {
    reject("{}: model.class_weights needs the loss cross_entropy",
           origin_of(written, "class_weights"));
  }
}

/// `steps` decides over `epochs`, but an override that does nothing would be a trap.
void finish_train(TrainSettings& train, const Value& written) {
  const Value* epochs = written.find("epochs");
  const Value* steps = written.find("steps");
  if (epochs == nullptr || steps == nullptr || !epochs->overridden) return;
  if (steps->overridden) {
    log::recipe.warn(
        fmt::format("{} has no effect, since {} decides", epochs->origin, steps->origin));
  } else {
    log::recipe.warn(
        fmt::format("{}: train.steps is dropped for {}", steps->origin, epochs->origin));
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
  set_default(written, "unit_gain", optimizer.unit_gain, optimizer.per_sample);
  if (optimizer.unit_gain && optimizer.momentum.largest() == 1) {
    reject("{}: with unit_gain, a momentum of 1 would let no gradient in",
           origin_of(written, "momentum"));
  }
  if (optimizer.clip_norm > 0 && optimizer.clip_value > 0) {
    reject("{}: give optimizer.clip_norm or optimizer.clip_value, not both",
           origin_of(written, "clip_value"));
  }
  if (optimizer.nesterov && optimizer.momentum.largest() == 0) {
    reject("{}: optimizer.nesterov needs a momentum above 0", origin_of(written, "nesterov"));
  }
}

void finish_schedule(ScheduleSettings& schedule, const Value& written) {
  using enum ScheduleType;
  if (schedule.type == kStep) {
    if (schedule.milestones.empty()) {
      set_default(written, "step_size", schedule.step_size, 10);
    } else if (schedule.step_size) {
      reject("{}: give schedule.step_size or schedule.milestones, not both",
             origin_of(written, "step_size"));
    }
  } else if (schedule.type == kExponential) {
    set_default(written, "gamma", schedule.gamma, 0.95);
  } else if (schedule.type == kInverse) {
    set_default(written, "gamma", schedule.gamma, 1e-4);
    set_default(written, "unit", schedule.unit, ScheduleUnit::kStep);
  } else if (schedule.type == kOneCycle) {
    set_default(written, "warmup", schedule.warmup, 0.3);
  }
}

void finish_parallel(const ParallelSettings& parallel, const Value& written) {
  const auto require = [&](bool is_set, const char* key, bool holds, const char* condition) {
    if (is_set && !holds)
      reject("{}: parallel.{} needs {}", origin_of(written, key), key, condition);
  };
  const bool broadcasts = parallel.mode == ServerMode::kSendBroadcast;
  require(parallel.staleness > 0, "staleness", !parallel.one_bit, "whole gradients, not one_bit");
  require(!parallel.warm_start.never(), "warm_start", parallel.one_bit, "one_bit = true");
  require(parallel.updates_per_step > 1, "updates_per_step", parallel.sync == Sync::kSoft,
          "sync = \"soft\"");
  require(parallel.broadcast_every > 1, "broadcast_every",
          broadcasts && parallel.sync != Sync::kHard,
          "mode = \"send_broadcast\", and a sync other than \"hard\"");
}

void require_layers(const Value& recipe, bool wanted) {
  const Value* layers = find_in(recipe, "model", "layers");
  if (layers == nullptr && wanted)
    reject("{}: model.layers is missing; it must be a list of layers", origin_of(recipe, "model"));
  if (layers == nullptr || layers->items.empty() != wanted) return;
  reject("{}: model.layers {}", layers->origin,
         wanted ? "needs at least one layer" : "must be left out, since the learner has the net");
}

void finish_recipe(Settings& settings, const Value& written) {
  if (settings.model.is_regression()) finish_regression(settings, written);
  if (settings.schedule.type == ScheduleType::kOneCycle) finish_momentum_cycle(settings, written);
  if (settings.schedule.type == ScheduleType::kPlateau) {
    const Value& type = *find_in(written, "schedule", "type");
    require_validation(settings, type, "a plateau schedule");
    if (settings.schedule.stop_below > settings.optimizer.learning_rate) {
      reject("{}: schedule.stop_below is above optimizer.learning_rate, so no step would be made",
             find_in(written, "schedule", "stop_below")->origin);
    }
  }
  if (!settings.early_stopping.patience.never()) {
    require_validation(settings, *find_in(written, "early_stopping", "patience"), "early stopping");
  } else if (const Value* increase = find_in(written, "early_stopping", "patience_increase")) {
    log::recipe.warn(increase->origin +
                     ": patience_increase has no effect without early_stopping.patience");
  }
  if (settings.optimizer.per_sample) warn_of_vanishing_momentum(settings, written);
}

}  // namespace paceline
