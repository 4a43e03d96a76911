#include "data/arrays/rudra.h"

#include "base/error.h"
#include "data/gzip.h"

namespace paceline {

Array open_rudra(const std::filesystem::path& path) {
  constexpr size_t kHeaderBytes = 8;
  const std::string extension = extension_of(path);
  Array array{.name = path.string(),
              .file = path,
              .type = extension == ".bin8" ? NumberType{'u', 1, true}
                                           : NumberType{extension == ".bin32" ? 'i' : 'f', 4, true},
              .content = read_maybe_gzipped(path)};
  std::span<const uint8_t>& bytes = array.content.bytes;
  if (bytes.size() < kHeaderBytes) reject("{} is truncated: it ends inside its header", array.name);
  const std::vector<int64_t> sizes{read_big_endian_32(bytes.data()), read_big_endian_32(&bytes[4])};
  bytes = bytes.subspan(kHeaderBytes);
  require_length(array, set_sizes(array, sizes));
  return array;
}

bool is_rudra_matrix(const std::filesystem::path& path) {
  try {
    open_rudra(path);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace paceline
