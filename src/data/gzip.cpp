#include "data/gzip.h"

#include <libdeflate.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <optional>

#include "base/buffer.h"
#include "base/error.h"
#include "base/files.h"
#include "base/machine.h"

namespace paceline {
namespace {

[[noreturn]] void reject_damaged(const std::string& origin) {
  reject("{} is truncated or damaged: it cannot be unpacked as gzip", origin);
}

/// The size in the trailer. It is only a guess: it covers the last member, modulo 2^32, and in a
/// truncated file it is noise.
size_t stated_size(std::span<const uint8_t> packed) {
  uint32_t size = 0;
  if (packed.size() >= sizeof size)
    std::memcpy(&size, packed.last(sizeof size).data(), sizeof size);
  return size;
}

/// The unpacked size, or nothing if `space` is too small.
std::optional<size_t> unpack_members(std::span<const uint8_t> packed, std::span<uint8_t> space,
                                     const std::string& origin) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)>
      decompressor(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  size_t size = 0;
  // As for gzip itself, zeros after the last member are padding.
  while (std::ranges::any_of(packed, [](uint8_t byte) { return byte != 0; })) {
    size_t taken = 0;
    size_t made = 0;
    const libdeflate_result result =
        libdeflate_gzip_decompress_ex(decompressor.get(), packed.data(), packed.size(),
                                      space.data() + size, space.size() - size, &taken, &made);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return std::nullopt;
    if (result != LIBDEFLATE_SUCCESS) reject_damaged(origin);
    packed = packed.subspan(taken);
    size += made;
  }
  return size;
}

}  // namespace

Content gunzip(std::span<const uint8_t> packed, const std::string& origin) {
  const size_t most = packed.size() * kMaxDeflateRatio;
  const size_t guess =
      std::min({stated_size(packed), most, static_cast<size_t>(usable_memory() / 2)});
  for (size_t capacity = std::max(guess, packed.size());; capacity *= 2) {
    require_memory(static_cast<double>(capacity), "unpacking " + origin);
    const auto space = std::make_shared<Buffer<uint8_t>>(capacity);
    if (const std::optional<size_t> size = unpack_members(packed, space->span(), origin)) {
      return {space->span().first(*size), space};
    }
    if (capacity >= most) reject_damaged(origin);
  }
}

Content read_maybe_gzipped(const std::filesystem::path& path) {
  const auto file = std::make_shared<MappedFile>(path);
  if (file->text().starts_with("\x1F\x8B")) return gunzip(file->bytes(), path.string());
  return {file->bytes(), file};
}

}  // namespace paceline
