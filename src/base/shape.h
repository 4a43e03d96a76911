#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace paceline {

/// The shape of one sample, or of what a layer makes of it.
struct Shape {
  int channels = 0;
  int height = 1;
  int width = 1;
  /// A vector of `channels` features, which is not the same as a 1x1 image.
  bool flat = false;

  static Shape features(int count) { return {.channels = count, .flat = true}; }

  int64_t pixels() const { return int64_t{height} * width; }
  int64_t size() const { return pixels() * channels; }
  bool operator==(const Shape&) const = default;

  /// As files and reports give it: channels, height and width, or a count of features.
  std::vector<int64_t> sizes() const {
    if (flat) return {channels};
    return {channels, height, width};
  }

  /// "3x32x32" (channels first), or "784".
  std::string text() const {
    // Kernels include this header, and nvcc cannot compile fmt.
    std::string text;
    for (const int64_t size : sizes())
      text.append(text.empty() ? "" : "x").append(std::to_string(size));
    return text;
  }
};

}  // namespace paceline
