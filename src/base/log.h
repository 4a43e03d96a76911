#pragma once

#include <string_view>

/// Lines on standard error. Results never go through here.
namespace paceline::log {

enum class Level { kInfo, kWarning };

/// Hides messages below `level`.
void set_level(Level level);

void info(std::string_view message);
void warn(std::string_view message);

}  // namespace paceline::log
