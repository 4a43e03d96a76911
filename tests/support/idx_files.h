#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <string>
#include <type_traits>
#include <vector>

#include "support/scratch_folder.h"

namespace paceline::testing {

template <class Value>
std::string big_endian(Value value) {
  std::string bytes(sizeof value, '\0');
  std::memcpy(bytes.data(), &value, sizeof value);
  std::reverse(bytes.begin(), bytes.end());
  return bytes;
}

/// The content of an IDX file. `Value` is uint8_t, int8_t, int16_t, int32_t, float or double.
template <class Value = uint8_t>
std::string idx_file(const std::vector<uint32_t>& sizes, const std::vector<Value>& values) {
  constexpr char kType = std::is_same_v<Value, uint8_t>   ? 0x08
                         : std::is_same_v<Value, int8_t>  ? 0x09
                         : std::is_same_v<Value, int16_t> ? 0x0B
                         : std::is_same_v<Value, int32_t> ? 0x0C
                         : std::is_same_v<Value, float>   ? 0x0D
                                                          : 0x0E;
  std::string content{0, 0, kType, static_cast<char>(sizes.size())};
  for (const uint32_t size : sizes) content += big_endian(size);
  for (const Value value : values) content += big_endian(value);
  return content;
}

/// Writes PREFIX-images-idx3-ubyte and PREFIX-labels-idx1-ubyte, and returns the first one's path.
/// `prefix` is "train" or "t10k", perhaps after a folder. `sample` is {height, width} or the like.
inline std::filesystem::path write_idx_split(const ScratchFolder& folder, const std::string& prefix,
                                             std::vector<uint32_t> sample,
                                             const std::vector<uint8_t>& pixels,
                                             const std::vector<uint8_t>& labels) {
  const auto count = static_cast<uint32_t>(labels.size());
  sample.insert(sample.begin(), count);
  folder.write(prefix + "-labels-idx1-ubyte", idx_file({count}, labels));
  return folder.write(prefix + "-images-idx3-ubyte", idx_file(sample, pixels));
}

}  // namespace paceline::testing
