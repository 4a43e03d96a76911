#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/finite.h"
#include "base/tasks.h"
#include "data/arrays/array.h"
#include "data/cache.h"

namespace paceline {
namespace {

/// Gives the array the axes N×H×W×C or N×D, and returns the shape of a sample.
Shape put_in_order(Array& array, const Request& request) {
  std::vector<Array::Axis>& axes = array.axes;
  if (axes.size() == 1) {
    reject(
        "{} holds {} labels, where images are needed; are the files swapped? One feature is sized "
        "Nx1",
        array.name, array.rows());
  }
  if (axes.size() == 2) {
    const std::optional<Shape> image = request.image_in_rows(axes[1].size);
    if (!image) return Shape::features(static_cast<int>(axes[1].size));
    const int64_t step = axes[1].stride;
    axes = {axes[0],
            {image->height, image->width * step},
            {image->width, step},
            {image->channels, image->pixels() * step}};
  } else if (array.has_channels_first()) {
    std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  }
  return {.channels = axes.size() == 4 ? static_cast<int>(axes[3].size) : 1,
          .height = static_cast<int>(axes[1].size),
          .width = static_cast<int>(axes[2].size)};
}

bool is_usable_in_place(const Array& array) {
  int64_t stride = array.type.bytes;
  for (size_t index = array.axes.size(); index-- > 0;) {
    const Array::Axis& axis = array.axes[index];
    if (axis.size > 1 && axis.stride != stride) return false;
    stride *= axis.size;
  }
  const auto address = reinterpret_cast<uintptr_t>(array.content.bytes.data());
  return array.type.is_byte() || (array.type.is_native_float() && address % alignof(float) == 0);
}

/// Of each value from its sample's first, in the order of the axes.
std::vector<int64_t> offsets_in_sample(const Array& array) {
  require_memory(2.0 * sizeof(int64_t) * static_cast<double>(array.row_values()), array.name);
  std::vector<int64_t> offsets{0};
  for (const Array::Axis& axis : std::span(array.axes).subspan(1)) {
    for (const int64_t start : std::exchange(offsets, {})) {
      for (int64_t index = 0; index < axis.size; ++index)
        offsets.push_back(start + index * axis.stride);
    }
  }
  return offsets;
}

template <class Number>
void require_finite(const Array& array, int64_t row, std::span<const Number> values) {
  for (size_t index = 0; index < values.size(); ++index) {
    if (std::abs(values[index]) <= std::numeric_limits<float>::max()) continue;
    reject("{}: value {} of sample {} (both from 0) is {}, which is not a finite 32-bit float",
           array.name, index, row, values[index]);
  }
}

void require_finite_in_place(const Array& array, int threads) {
  const auto* first = reinterpret_cast<const float*>(array.content.bytes.data());
  const int64_t size = array.row_values();
  run_over_rows(array.rows(), array.row_values(), threads, [&](Range rows) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const std::span<const float> sample(first + row * size, size);
      if (!all_finite(sample)) require_finite(array, row, sample);
    }
  });
}

template <class Value>
void convert(const Array& array, int threads, Value* converted) {
  const std::vector<int64_t> offsets = offsets_in_sample(array);
  const Gather gather = gather_for(array.type);
  run_over_rows(array.rows(), array.row_values(), threads, [&](Range rows) {
    std::vector<double> sample(offsets.size());
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      gather(array.content.bytes.data() + row * array.axes[0].stride, offsets, sample.data());
      require_finite<double>(array, row, sample);
      std::ranges::copy(sample, converted + row * offsets.size());
    }
  });
}

Content converted(const Array& array, const Dataset& data, int threads) {
  const Fill fill = [&](std::span<uint8_t> bytes) {
    if (array.type.is_byte()) return convert(array, threads, bytes.data());
    convert(array, threads, reinterpret_cast<float*>(bytes.data()));
  };
  const size_t bytes = data.size * data.sample_bytes();
  if (array.file.empty()) return fill_in_memory(bytes, array.name, fill);
  return fill_from_file(array.file, array.name + " as " + data.shape.text(), bytes, array.name,
                        fill);
}

}  // namespace

StoredSplit samples_of(Array array, const Request& request) {
  if (gather_for(array.type) == nullptr)
    reject("{} holds text, where samples need numbers", array.name);
  const bool in_rows = array.axes.size() == 2;
  Dataset data{.shape = put_in_order(array, request),
               .element = array.type.is_byte() ? Element::kByte : Element::kFloat,
               .size = array.rows(),
               .origin = array.name};
  const bool in_place = is_usable_in_place(array);
  if (in_place && data.element == Element::kFloat) require_finite_in_place(array, request.threads);
  const Content content = in_place ? array.content : converted(array, data, request.threads);
  data.values = content.bytes.data();
  data.owner = content.owner;
  const bool from_rows = in_rows && !data.shape.flat;
  return {.samples = std::move(data), .from_rows = from_rows};
}

}  // namespace paceline
