// The losses, and their gradients.

namespace paceline::cpu::HWY_NAMESPACE {

/// `total` times the smoothed one-hot target, for the vector that starts at class `first`.
HWY_INLINE Vector target_at(int first, int classes, int label, float smoothing, float total) {
  const auto is_label = hn::RebindMask(Floats(), hn::Iota(Ints(), first) == hn::Set(Ints(), label));
  const float share = smoothing / static_cast<float>(classes);
  return hn::IfThenElseZero(real_lanes(first, classes), splat(total * share)) +
         hn::IfThenElseZero(is_label, splat(total * (1 - smoothing)));
}

HWY_INLINE Vector highest_of(const float* outputs, int classes) {
  const Vector lowest = splat(std::numeric_limits<float>::lowest());
  Vector highest = lowest;
  for (int i = 0; i < classes; i += kLanes) {
    highest = hn::Max(highest, hn::IfThenElse(real_lanes(i, classes), load(outputs + i), lowest));
  }
  return hn::MaxOfLanes(Floats(), highest);
}

/// Of equal outputs, the first wins. No branch depends on the label, which would be mispredicted.
HWY_INLINE bool wins(const float* outputs, int classes, int label, Vector highest) {
  for (int i = 0; i < classes; i += kLanes) {
    const uint64_t tops = bits_of(hn::And(real_lanes(i, classes), load(outputs + i) == highest));
    if (tops != 0) return i + std::countr_zero(tops) == label;
  }
  return false;
}

inline SampleLoss cross_entropy(const float* logits, int classes, int label, float smoothing,
                                float weight, float* gradient) {
  const Vector highest = highest_of(logits, classes);
  Vector odds_sum = zero();
  Vector gap_sum = zero();
  for (int i = 0; i < classes; i += kLanes) {
    const LaneMask real = real_lanes(i, classes);
    const Vector gap = hn::IfThenElseZero(real, highest - load(logits + i));
    const Vector odds = hn::IfThenElseZero(real, exponential(hn::Neg(gap)));
    store(odds, gradient + i);
    odds_sum += odds;
    gap_sum += gap;
  }
  odds_sum = hn::SumOfLanes(Floats(), odds_sum);

  const float share = smoothing / static_cast<float>(classes);
  const Vector scale = splat(weight) / odds_sum;
  for (int i = 0; i < classes; i += kLanes) {
    store(load(gradient + i) * scale - target_at(i, classes, label, smoothing, weight),
          gradient + i);
  }

  // The last term counts even without smoothing: through it, any logit that is not finite shows.
  const float top = hn::GetLane(highest);
  const float loss = std::log(hn::GetLane(odds_sum)) + (1 - smoothing) * (top - logits[label]) +
                     share * hn::GetLane(hn::SumOfLanes(Floats(), gap_sum));
  return {loss, wins(logits, classes, label, highest)};
}

/// The mean over the classes.
inline SampleLoss squared_error(const float* outputs, int classes, int label, float smoothing,
                                float weight, float* gradient) {
  const float each = 1 / static_cast<float>(classes);
  Vector squares = zero();
  for (int i = 0; i < classes; i += kLanes) {
    const Vector error = hn::IfThenElseZero(real_lanes(i, classes), load(outputs + i)) -
                         target_at(i, classes, label, smoothing, 1);
    squares = hn::MulAdd(error, error, squares);
    store(error * splat(2 * each * weight), gradient + i);
  }
  return {each * hn::GetLane(hn::SumOfLanes(Floats(), squares)),
          wins(outputs, classes, label, highest_of(outputs, classes))};
}

}  // namespace paceline::cpu::HWY_NAMESPACE
