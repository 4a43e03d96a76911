#include "recipe/names.h"

namespace paceline {

Names names_of(LayerType /*any*/) {
  static constexpr std::string_view kNames[] = {
      "conv", "dense", "max_pool", "avg_pool", "global_avg_pool", "batch_norm", "residual",
      "relu", "tanh",  "sigmoid",  "gelu",     "dropout",         "flatten"};
  return kNames;
}

Names names_of(Loss /*any*/) {
  static constexpr std::string_view kNames[] = {"cross_entropy"};
  return kNames;
}

Names names_of(Initialiser /*any*/) {
  static constexpr std::string_view kNames[] = {"pytorch", "lecun_normal", "he_normal"};
  return kNames;
}

Names names_of(Normalize /*any*/) {
  static constexpr std::string_view kNames[] = {"standard", "none"};
  return kNames;
}

Names names_of(SamplerType /*any*/) {
  static constexpr std::string_view kNames[] = {"shuffle", "in_order", "uniform", "balanced"};
  return kNames;
}

Names names_of(OptimizerType /*any*/) {
  static constexpr std::string_view kNames[] = {"sgd", "adam", "adamw", "adagrad", "adadelta"};
  return kNames;
}

Names names_of(ScheduleType /*any*/) {
  static constexpr std::string_view kNames[] = {"constant", "linear", "cosine"};
  return kNames;
}

Names names_of(Precision /*any*/) {
  static constexpr std::string_view kNames[] = {"fp32"};
  return kNames;
}

std::string name_of(LayerType type) {
  return std::string(names_of(type)[static_cast<size_t>(type)]);
}

}  // namespace paceline
