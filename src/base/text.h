#pragma once

#include <string>

namespace paceline {

/// A size for messages, such as "1.5 GB".
std::string format_bytes(double bytes);

}  // namespace paceline
