#include "cpu/layout.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace paceline::cpu {
namespace {

constexpr int64_t kMaxSamplePitch = int64_t{1} << 30;

Extent larger(Extent one, Extent other) {
  return {std::max(one.height, other.height), std::max(one.width, other.width)};
}

}  // namespace

std::vector<int32_t> strided(int64_t count, int64_t stride) {
  std::vector<int32_t> offsets(count);
  for (int64_t i = 0; i < count; ++i) offsets[i] = static_cast<int32_t>(i * stride);
  return offsets;
}

std::vector<int32_t> Layout::pixel_offsets(int samples) const {
  std::vector<int32_t> offsets;
  offsets.reserve(samples * shape.pixels());
  for (int sample = 0; sample < samples; ++sample) {
    const auto start = static_cast<int32_t>(sample * sample_pitch());
    for (int row = 0; row < shape.height; ++row) {
      for (int column = 0; column < shape.width; ++column) {
        offsets.push_back(start + offset(row, column));
      }
    }
  }
  return offsets;
}

std::vector<Layout> plan_layouts(const Graph& graph, int lanes) {
  std::vector<Layout> layouts;
  bool tight_input = graph.front().shape.channels <= kMaxTightChannels;
  for (const Node& node : graph) {
    layouts.push_back({node.shape, static_cast<int>(round_up(node.shape.channels, lanes))});
    for (const Edge& input : node.inputs) {
      if (node.kind == NodeKind::kConv) {
        Layout& read = layouts[input.node];
        read.before = larger(read.before, node.window.before);
        read.after = larger(read.after, node.window.after);
      } else if (input.node == 0) {
        tight_input = false;
      }
    }
  }
  if (tight_input) layouts.front().pitch = graph.front().shape.channels;

  for (size_t node = 0; node < graph.size(); ++node) {
    if (layouts[node].sample_pitch() > kMaxSamplePitch) {
      reject("layer {} needs more than the limit of {} for one sample", graph[node].name,
             format_bytes(kMaxSamplePitch * sizeof(float)));
    }
  }
  return layouts;
}

}  // namespace paceline::cpu
