#include "data/arrays/idx.h"

#include <fmt/ranges.h>

#include <map>

#include "base/error.h"
#include "data/gzip.h"

namespace paceline {

Array open_idx(const std::filesystem::path& path) {
  const std::map<uint8_t, NumberType> types{{0x08, {'u', 1, true}}, {0x09, {'i', 1, true}},
                                            {0x0B, {'i', 2, true}}, {0x0C, {'i', 4, true}},
                                            {0x0D, {'f', 4, true}}, {0x0E, {'f', 8, true}}};
  Array array{.name = path.string(), .file = path, .content = read_maybe_gzipped(path)};
  std::span<const uint8_t>& bytes = array.content.bytes;
  if (bytes.empty()) reject("{} is empty", array.name);
  if (bytes.size() < 4) reject("{} is truncated: it ends inside the IDX header", array.name);
  if (bytes[0] != 0 || bytes[1] != 0 || !types.contains(bytes[2])) {
    reject(
        "{} is not an IDX file: it starts with {:02X}, where 00 00 08 03 or the like is needed. "
        "Other formats are known by their names: .csv, .tsv, .npy, .npz, .bin, .bin8, .png, .jpg",
        array.name, fmt::join(bytes.first(4), " "));
  }
  array.type = types.at(bytes[2]);
  const size_t header = 4 + 4 * size_t{bytes[3]};
  if (bytes.size() < header) reject("{} is truncated: it ends inside the IDX header", array.name);
  std::vector<int64_t> sizes;
  for (size_t start = 4; start < header; start += 4)
    sizes.push_back(read_big_endian_32(&bytes[start]));
  bytes = bytes.subspan(header);
  require_length(array, set_sizes(array, sizes));
  return array;
}

}  // namespace paceline
