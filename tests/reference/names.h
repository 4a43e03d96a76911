#pragma once

#include <array>
#include <string_view>

namespace paceline::reference {

/// In the order of LayerType.
inline constexpr std::array<std::string_view, 13> kLayerNames{
    "conv", "dense", "max_pool", "avg_pool", "global_avg_pool", "batch_norm", "residual",
    "relu", "tanh",  "sigmoid",  "gelu",     "dropout",         "flatten"};

/// In the order of OptimizerType.
inline constexpr std::array<std::string_view, 5> kOptimizerNames{"sgd", "adam", "adamw", "adagrad",
                                                                 "adadelta"};

}  // namespace paceline::reference
