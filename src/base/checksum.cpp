#include "base/checksum.h"

#include <fmt/format.h>
#include <libdeflate.h>
#include <md5.h>

#include <array>

namespace paceline {

Checksum& Checksum::add_bytes(std::span<const std::byte> bytes) {
  // A null pointer would reset the sum.
  if (!bytes.empty()) crc_ = libdeflate_crc32(crc_, bytes.data(), bytes.size());
  return *this;
}

std::string Checksum::text() const {
  return fmt::format("crc32:{:08x}", crc_);
}

std::string md5_of(std::string_view content) {
  std::array<char, MD5_DIGEST_STRING_LENGTH> digest{};
  return MD5Data(reinterpret_cast<const uint8_t*>(content.data()), content.size(), digest.data());
}

}  // namespace paceline
