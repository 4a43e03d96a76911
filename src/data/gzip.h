#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace paceline {

/// Bytes, and what keeps them alive.
struct Content {
  std::span<const uint8_t> bytes;
  std::shared_ptr<const void> owner;
};

/// Throws InputError, naming `origin`, if the data is damaged or would not fit in memory.
Content gunzip(std::span<const uint8_t> packed, const std::string& origin);

/// Maps the file, or unpacks it if it starts as gzip does, whatever its name.
Content read_maybe_gzipped(const std::filesystem::path& path);

}  // namespace paceline
