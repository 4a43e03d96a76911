#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace paceline {

/// The CRC-32 of everything added, in order.
class Checksum {
 public:
  Checksum& add_bytes(std::span<const std::byte> bytes);

  /// Any contiguous range of plain values.
  template <class Values>
  Checksum& add(const Values& values) {
    return add_bytes(std::as_bytes(std::span(values)));
  }

  uint32_t value() const { return crc_; }
  /// "crc32:" and eight hex digits.
  std::string text() const;

 private:
  uint32_t crc_ = 0;
};

/// In lower-case hexadecimal.
std::string md5_of(std::string_view content);

}  // namespace paceline
