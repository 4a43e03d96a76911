// Stored samples to normalised floats.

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

}  // namespace paceline::cpu::HWY_NAMESPACE
