#include "data/arrays/borrowed.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/unicode.h"
#include "base/wording.h"
#include "data/arrays/array.h"
#include "data/labels.h"
#include "data/preprocessing.h"

namespace paceline {
namespace {

Array array_of(const ArrayView& view, std::string name) {
  Array array{.name = std::move(name), .type = {view.kind, view.bytes}};
  if (view.values == nullptr ||
      std::ranges::any_of(view.shape, [](int64_t size) { return size < 1; }))
    reject("{} is empty: its shape is ({})", array.name, fmt::join(view.shape, ", "));
  if (gather_for(array.type) == nullptr)
    reject("{} has numbers of no known type: kind '{}', {} bytes", array.name, view.kind,
           view.bytes);
  if (!view.strides.empty() && view.strides.size() != view.shape.size())
    reject("{} has {} axes, but {} strides", array.name, view.shape.size(), view.strides.size());
  const auto bytes = static_cast<size_t>(set_sizes(array, view.shape));
  array.content.bytes = {static_cast<const uint8_t*>(view.values), bytes};
  for (size_t axis = 0; axis < view.strides.size(); ++axis)
    array.axes[axis].stride = view.strides[axis];
  return array;
}

/// Nothing where it is left to a guess.
std::optional<bool> has_channels_first(const Samples& samples, const std::optional<Shape>& wanted) {
  if (samples.channels != Channels::kAutomatic) return samples.channels == Channels::kFirst;
  const auto sizes = std::span(samples.inputs.shape).subspan(1);
  if (sizes.size() == 3 && sizes[0] > 1 && std::ranges::count(sizes, sizes[0]) == 3)
    reject("images of {} may have their channels first or last; set `channels`",
           fmt::join(sizes, "x"));
  if (!wanted) return std::nullopt;
  const bool first =
      std::ranges::equal(sizes, std::array{wanted->channels, wanted->height, wanted->width});
  const bool last =
      std::ranges::equal(sizes, std::array{wanted->height, wanted->width, wanted->channels});
  return first != last ? std::optional(first) : std::nullopt;
}

void add_labels_of(StoredSplit& split, const Samples& samples, Labels wanted,
                   const std::string& name) {
  const std::vector<int64_t>& shape = samples.labels.shape;
  if (shape.empty() == samples.names.empty())
    reject("{} needs its labels, {}, as either numbers or names", split.samples.origin, name);
  const int64_t count = shape.empty() ? std::ssize(samples.names) : shape.front();
  if (count != split.samples.size) {
    reject("{} has {} samples, but {} has {} labels", split.samples.origin, split.samples.size,
           name, count);
  }
  if (shape.empty()) return set_named_labels(split, samples.names);
  const Array labels = array_of(samples.labels, name);
  if (wanted == Labels::kTargets && labels.row_values() > 1)
    reject("{} is {}, but a model predicts one number for each sample", name, labels.dimensions());
  add_labels(split, labels, wanted);
}

void require_distinct(const std::vector<std::string>& names, std::string_view what) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!is_utf8(name)) reject("the {} \"{}\" is not UTF-8", what, excerpt(name));
    if (!seen.insert(name).second) reject("the {} \"{}\" is named twice", what, excerpt(name));
  }
}

}  // namespace

void require_count(const std::vector<int64_t>& shape, int64_t count) {
  double wanted = 1;  // An integer could overflow.
  for (const int64_t size : shape) wanted *= static_cast<double>(size);
  if (wanted != static_cast<double>(count))
    reject("an array of shape ({}) has {} numbers, not {}", fmt::join(shape, ", "), wanted, count);
}

StoredSplit read_borrowed(const Samples& samples, const Request& request,
                          const std::string& split) {
  Array inputs = array_of(samples.inputs, split + "x");
  if (inputs.axes.size() == 1) {
    reject(
        "{0} has one axis, but needs a row for each sample: 1x{1} for one sample, or {1}x1 for one "
        "feature",
        inputs.name, inputs.rows());
  }
  inputs.channels_first = has_channels_first(samples, request.shape());
  StoredSplit stored = samples_of(std::move(inputs), request);
  if (request.labels != Labels::kSkip) add_labels_of(stored, samples, request.labels, split + "y");
  return stored;
}

SplitReaders borrowed_splits(const Data& data) {
  require_distinct(data.classes, "class");
  const auto reader_of = [](const std::optional<Samples>& samples,
                            const char* split) -> SplitReader {
    if (!samples) return {};
    return [&samples, split](const Request& request) {
      return read_borrowed(*samples, request, split);
    };
  };
  return {.train =
              [&data](const Request& request) {
                StoredSplit split = read_borrowed(data.train, request);
                if (!data.classes.empty() && !split.classes.empty())
                  match_classes(split, data.classes);
                return split;
              },
          .validation = reader_of(data.validation, "validation "),
          .test = reader_of(data.test, "test ")};
}

TableLayout layout_of_columns(const Data& data, const Dataset& samples,
                              std::span<const uint32_t> rows, int threads) {
  const Shape& shape = samples.shape;
  std::vector<std::string> names = data.columns;
  if (std::ssize(names) != shape.size())
    reject("there are {} names of columns, but a sample has {} values", names.size(), shape.size());
  names.push_back(data.label_column);
  require_distinct(names, "column");
  const std::vector<Moments> moments = channel_moments(samples, rows, threads);
  TableLayout table{.named = true};
  for (int64_t place = 0; place < shape.size(); ++place)
    table.columns.push_back({.name = names[place], .fill = moments[place / shape.pixels()].mean});
  table.columns.push_back({data.label_column, Column::Use::kLabel});
  return table;
}

}  // namespace paceline
