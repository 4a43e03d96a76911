#include "data/idx.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <string>

#include "base/buffer.h"
#include "base/error.h"
#include "base/machine.h"
#include "data/gzip.h"

namespace paceline {
namespace {

constexpr int64_t kMaxSamples = 2'000'000'000;
constexpr int64_t kMaxSampleValues = 100'000'000;
constexpr size_t kMaxRank = 4;
constexpr double kMaxLabel = 1e15;

template <class Number>
double read_big_endian(const uint8_t* bytes) {
  static_assert(std::endian::native == std::endian::little);
  std::array<uint8_t, sizeof(Number)> reversed{};
  std::reverse_copy(bytes, bytes + sizeof(Number), reversed.begin());
  return std::bit_cast<Number>(reversed);
}

struct ElementType {
  uint8_t code;
  int bytes;
  double (*read)(const uint8_t*);
};

constexpr uint8_t kUnsignedByte = 0x08;
constexpr uint8_t kInt32 = 0x0C;
constexpr std::array<ElementType, 6> kElementTypes{{
    {kUnsignedByte, 1, read_big_endian<uint8_t>},
    {0x09, 1, read_big_endian<int8_t>},
    {0x0B, 2, read_big_endian<int16_t>},
    {kInt32, 4, read_big_endian<int32_t>},
    {0x0D, 4, read_big_endian<float>},
    {0x0E, 8, read_big_endian<double>},
}};

/// A file whose length is known to match its header.
struct IdxFile {
  std::string name;
  ElementType type{};
  std::vector<int64_t> sizes;
  /// Without the header.
  Content content;

  int64_t rows() const { return sizes.front(); }
  int64_t row_values() const {
    return static_cast<int64_t>(content.bytes.size()) / type.bytes / rows();
  }
  double operator[](int64_t index) const {
    return type.read(content.bytes.data() + index * type.bytes);
  }
  std::string dimensions() const { return fmt::format("{}", fmt::join(sizes, "x")); }
};

void take_header(IdxFile& file) {
  std::span<const uint8_t>& bytes = file.content.bytes;
  if (bytes.empty()) reject("{} is empty", file.name);
  if (bytes.size() < 4) reject("{} is truncated: it ends inside the IDX header", file.name);
  const auto* type = std::ranges::find(kElementTypes, bytes[2], &ElementType::code);
  if (bytes[0] != 0 || bytes[1] != 0 || type == kElementTypes.end()) {
    reject("{} is not an IDX file: it starts with {:02X}, where 00 00 08 03 or the like is needed",
           file.name, fmt::join(bytes.first(4), " "));
  }
  file.type = *type;
  const size_t rank = bytes[3];
  if (rank == 0 || rank > kMaxRank) {
    reject("{} has {} dimensions, but only 1 to {} can be read", file.name, rank, kMaxRank);
  }
  if (bytes.size() < 4 + 4 * rank) {
    reject("{} is truncated: it ends inside the IDX header", file.name);
  }
  for (size_t axis = 0; axis < rank; ++axis) {
    file.sizes.push_back(static_cast<int64_t>(read_big_endian<uint32_t>(&bytes[4 + 4 * axis])));
  }
  bytes = bytes.subspan(4 + 4 * rank);
}

void check_length(const IdxFile& file) {
  double row_values = 1;  // An integer could overflow.
  for (const int64_t size : std::span(file.sizes).subspan(1)) {
    row_values *= static_cast<double>(size);
  }
  if (file.rows() == 0 || row_values == 0) {
    reject("{} is empty: its header says {} values", file.name, file.dimensions());
  }
  if (file.rows() > kMaxSamples || row_values > kMaxSampleValues) {
    reject("{} has a header that says {} values; the limit is {} samples of {} values each",
           file.name, file.dimensions(), kMaxSamples, kMaxSampleValues);
  }
  const int64_t promised = file.rows() * static_cast<int64_t>(row_values) * file.type.bytes;
  const auto present = static_cast<int64_t>(file.content.bytes.size());
  if (present != promised) {
    reject("{} is {}: its header says {} values, which take {} bytes, but {} follow", file.name,
           present < promised ? "truncated" : "too long", file.dimensions(), promised, present);
  }
}

IdxFile open_idx(const std::filesystem::path& path) {
  IdxFile file{.name = path.string(), .content = read_maybe_gzipped(path)};
  take_header(file);
  check_length(file);
  return file;
}

Shape sample_shape(const IdxFile& file) {
  const std::vector<int> sizes(file.sizes.begin(), file.sizes.end());
  if (sizes.size() == 1) {
    reject("{} holds {} labels, where images are needed; are the files swapped?", file.name,
           file.rows());
  }
  if (sizes.size() == 2) return Shape::features(sizes[1]);
  if (sizes.size() == 4 && (sizes[1] == 1 || sizes[1] == 3) && sizes[2] > 4 && sizes[3] > 4) {
    reject(
        "{} holds samples of {}x{}x{}, which look as if their channels came first, as PyTorch's "
        "do; write it again as NxHxWxC",
        file.name, sizes[1], sizes[2], sizes[3]);
  }
  return {.channels = sizes.size() == 4 ? sizes[3] : 1, .height = sizes[1], .width = sizes[2]};
}

std::shared_ptr<Buffer<float>> to_floats(const IdxFile& file) {
  const int64_t count = file.rows() * file.row_values();
  require_memory(static_cast<double>(count) * sizeof(float), file.name);
  auto floats = std::make_shared<Buffer<float>>(count);
  for (int64_t i = 0; i < count; ++i) {
    const double value = file[i];
    if (std::isnan(value) || std::abs(value) > std::numeric_limits<float>::max()) {
      reject("{}: value {} of sample {} (both from 0) is {}, which is not a finite 32-bit float",
             file.name, i % file.row_values(), i / file.row_values(), value);
    }
    (*floats)[i] = static_cast<float>(value);
  }
  return floats;
}

bool holds_only_bits(const IdxFile& file) {
  const int64_t count = file.rows() * file.row_values();
  for (int64_t i = 0; i < count; ++i) {
    if (file[i] != 0 && file[i] != 1) return false;
  }
  return true;
}

/// QMNIST has rows of int32 that start with the class. One-hot rows must not be taken for those.
void check_holds_labels(const IdxFile& file) {
  if (file.row_values() == 1) return;
  if (file.sizes.size() == 2 && holds_only_bits(file)) {
    reject("{} holds {} zeros and ones; store one class number for each sample, not one-hot rows",
           file.name, file.dimensions());
  }
  if (file.sizes.size() > 2 || file.type.code != kInt32) {
    reject("{} holds {} values, where one label a sample is needed; are the files swapped?",
           file.name, file.dimensions());
  }
}

}  // namespace

Dataset read_idx_samples(const std::filesystem::path& path) {
  const IdxFile file = open_idx(path);
  Dataset data{.shape = sample_shape(file),
               .size = file.rows(),
               .values = file.content.bytes.data(),
               .owner = file.content.owner,
               .origin = file.name};
  if (file.type.code != kUnsignedByte) {
    const std::shared_ptr<Buffer<float>> floats = to_floats(file);
    data.element = Element::kFloat;
    data.values = floats->data();
    data.owner = floats;
  }
  return data;
}

std::vector<int64_t> read_idx_labels(const std::filesystem::path& path) {
  const IdxFile file = open_idx(path);
  check_holds_labels(file);
  require_memory(static_cast<double>(file.rows()) * sizeof(int64_t), file.name);
  const int64_t stride = file.row_values();
  std::vector<int64_t> labels(file.rows());
  for (int64_t row = 0; row < file.rows(); ++row) {
    const double label = file[row * stride];
    if (label != std::floor(label) || std::abs(label) > kMaxLabel) {
      reject("{}: label {} (from 0) is {}, which is not a class number", file.name, row, label);
    }
    labels[row] = static_cast<int64_t>(label);
  }
  return labels;
}

}  // namespace paceline
