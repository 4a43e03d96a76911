#include "recipe/names.h"

namespace paceline {

Names names_of(LayerType /*any*/) {
  static constexpr std::string_view kNames[] = {
      "conv", "dense", "max_pool", "avg_pool", "global_avg_pool", "batch_norm", "residual",
      "relu", "tanh",  "sigmoid",  "gelu",     "dropout",         "flatten"};
  return kNames;
}

Names names_of(Loss /*any*/) {
  static constexpr std::string_view kNames[] = {"cross_entropy", "mse"};
  return kNames;
}

Names names_of(InitialiserType /*any*/) {
  static constexpr std::string_view kNames[] = {
      "pytorch",          "lecun_normal",  "lecun_uniform",  "he_normal",
      "he_uniform",       "glorot_normal", "glorot_uniform", "normal",
      "truncated_normal", "uniform",       "zeros",          "constant"};
  return kNames;
}

Names names_of(Normalize /*any*/) {
  static constexpr std::string_view kNames[] = {"standard", "mean", "none"};
  return kNames;
}

Names names_of(SamplerType /*any*/) {
  static constexpr std::string_view kNames[] = {"shuffle", "in_order", "uniform", "balanced"};
  return kNames;
}

Names names_of(DecimalMark /*any*/) {
  static constexpr std::string_view kNames[] = {"auto", "point", "comma"};
  return kNames;
}

Names names_of(Keep /*any*/) {
  static constexpr std::string_view kNames[] = {"best", "last"};
  return kNames;
}

Names names_of(Monitor /*any*/) {
  static constexpr std::string_view kNames[] = {"accuracy", "loss"};
  return kNames;
}

Names names_of(OptimizerType /*any*/) {
  static constexpr std::string_view kNames[] = {"sgd", "adam", "adamw", "adagrad", "adadelta"};
  return kNames;
}

Names names_of(ScheduleType /*any*/) {
  static constexpr std::string_view kNames[] = {"constant",    "linear",  "cosine",    "step",
                                                "exponential", "inverse", "one_cycle", "plateau"};
  return kNames;
}

Names names_of(ScheduleUnit /*any*/) {
  static constexpr std::string_view kNames[] = {"epoch", "step"};
  return kNames;
}

Names names_of(Baseline /*any*/) {
  static constexpr std::string_view kNames[] = {"best", "previous"};
  return kNames;
}

Names names_of(StrategyType /*any*/) {
  static constexpr std::string_view kNames[] = {"allreduce", "parameter_server", "elastic",
                                                "block_momentum"};
  return kNames;
}

Names names_of(Sync /*any*/) {
  static constexpr std::string_view kNames[] = {"hard", "soft", "async"};
  return kNames;
}

Names names_of(ServerMode /*any*/) {
  static constexpr std::string_view kNames[] = {"send_receive", "send_broadcast"};
  return kNames;
}

Names names_of(Precision /*any*/) {
  static constexpr std::string_view kNames[] = {"fp32", "bf16"};
  return kNames;
}

std::string name_of(StrategyType type) {
  return std::string(names_of(type)[static_cast<size_t>(type)]);
}

std::string name_of(LayerType type) {
  return std::string(names_of(type)[static_cast<size_t>(type)]);
}

}  // namespace paceline
