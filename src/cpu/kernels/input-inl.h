// Stored samples to normalised floats, and their distortion.

namespace paceline::cpu::HWY_NAMESPACE {

HWY_INLINE Vector load(const uint8_t* from) {
  return hn::ConvertTo(Floats(), load_bytes(from));
}

template <class Stored>
void read_runs(const InputRuns& runs, const Stored* stored, float* sample) {
  const int length = runs.length;
  const float* centre = runs.centre;
  const float* scale = runs.scale;
  for (const int32_t target : runs.targets) {
    float* to = sample + target;
    if (length < kLanes) {
      for (int i = 0; i < length; ++i) to[i] = (stored[i] - centre[i]) * scale[i];
    } else {
      for (int next = 0; next < length; next += kLanes) {
        const int i = std::min(next, length - kLanes);  // The last vector overlaps the one before.
        store((load(stored + i) - load(centre + i)) * load(scale + i), to + i);
      }
    }
    stored += length;
  }
}

/// The four stored pixels around each of a run of spots.
struct Blends {
  static constexpr int kCount = 32;

  /// Of the upper left one.
  std::array<int32_t, kCount> offsets;
  /// The shares of the lower and of the right ones.
  std::array<float, kCount> lower;
  std::array<float, kCount> right;
};

/// A fixed count and no memory that could overlap let the compiler vectorise this.
HWY_INLINE Blends find_blends(const FramedImage& image, const Warp& warp, int row,
                              int first_column) {
  const auto height = static_cast<float>(image.shape.height);
  const auto width = static_cast<float>(image.shape.width);
  Blends blends;
  for (int i = 0; i < Blends::kCount; ++i) {
    const Spot spot =
        warp.source_of({static_cast<float>(row), static_cast<float>(first_column + i)});
    // Counted from the frame, they are not negative, so a cast rounds them down.
    const float y = std::min(std::max(spot.row, -1.0F), height) + 1;
    const float x = std::min(std::max(spot.column, -1.0F), width) + 1;
    const auto top = static_cast<int32_t>(y);
    const auto left = static_cast<int32_t>(x);
    blends.offsets[i] = (top - 1) * image.row_pitch() + (left - 1) * image.shape.channels;
    blends.lower[i] = y - static_cast<float>(top);
    blends.right[i] = x - static_cast<float>(left);
  }
  return blends;
}

/// Bilinear. The loads are scalar, since gathers are no faster on most processors.
inline void warp_image(const FramedImage& image, const Warp& warp, Shape size, float* distorted) {
  const auto mix = [](float a, float b, float share) HWY_ATTR { return a + (b - a) * share; };
  const int channels = size.channels;
  for (int row = 0; row < size.height; ++row) {
    for (int first = 0; first < size.width; first += Blends::kCount) {
      const Blends blends = find_blends(image, warp, row, first);
      const int count = std::min(Blends::kCount, size.width - first);
      for (int channel = 0; channel < channels; ++channel) {
        for (int i = 0; i < count; ++i) {
          const float* above = image.start + channel + blends.offsets[i];
          const float* below = above + image.row_pitch();
          distorted[i * channels + channel] =
              mix(mix(above[0], above[channels], blends.right[i]),
                  mix(below[0], below[channels], blends.right[i]), blends.lower[i]);
        }
      }
      distorted += count * channels;
    }
  }
}

}  // namespace paceline::cpu::HWY_NAMESPACE
