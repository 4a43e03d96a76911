#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "data/content.h"

namespace paceline {

/// No deflate stream expands further.
inline constexpr size_t kMaxDeflateRatio = 1032;

/// Throws InputError, naming `origin`, if the data is damaged or would not fit in memory.
Content gunzip(std::span<const uint8_t> packed, const std::string& origin);

/// Maps the file, or unpacks it if it starts as gzip does, whatever its name.
Content read_maybe_gzipped(const std::filesystem::path& path);

}  // namespace paceline
