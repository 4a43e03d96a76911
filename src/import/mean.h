#pragma once

#include <fmt/format.h>

#include <string_view>

#include "import/entry.h"

namespace paceline::importing {

inline constexpr std::string_view kMeanImage = "it has a mean for each pixel";

/// Names the nearest thing that a recipe has, and leaves it to the user to take that.
[[noreturn]] inline void refuse_mean(const Entry& mean, std::string_view reason) {
  mean.refuse(
      fmt::format("{}. To subtract each channel's mean instead, remove it and train with --set "
                  "data.normalize=mean",
                  reason));
}

}  // namespace paceline::importing
