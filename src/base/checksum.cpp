#include "base/checksum.h"

#include <fmt/core.h>
#include <libdeflate.h>

namespace paceline {

Checksum& Checksum::add_bytes(std::span<const std::byte> bytes) {
  // A null pointer would reset the sum.
  if (!bytes.empty()) crc_ = libdeflate_crc32(crc_, bytes.data(), bytes.size());
  return *this;
}

std::string Checksum::text() const {
  return fmt::format("crc32:{:08x}", crc_);
}

}  // namespace paceline
