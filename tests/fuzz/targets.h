#pragma once

#include <string>
#include <string_view>
#include <vector>

/// Feeds any bytes to the parsers that Paceline has of its own.
namespace paceline::fuzz {

/// Sound inputs to start from. The first byte of each chooses the parser.
std::vector<std::string> seeds();

/// Whether the input was accepted. Throws only if what was read breaks a promise of the reader.
bool run(std::string_view input);

}  // namespace paceline::fuzz
