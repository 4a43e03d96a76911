// Softmax with cross-entropy, and its gradient.

namespace paceline::cpu::HWY_NAMESPACE {

inline SampleLoss cross_entropy(const float* logits, int classes, int label, float smoothing,
                                float weight, float* gradient) {
  const Vector lowest = splat(std::numeric_limits<float>::lowest());
  Vector highest = lowest;
  for (int i = 0; i < classes; i += kLanes) {
    highest = hn::Max(highest, hn::IfThenElse(real_lanes(i, classes), load(logits + i), lowest));
  }
  highest = hn::MaxOfLanes(Floats(), highest);

  Vector odds_sum = zero();
  Vector gap_sum = zero();
  for (int i = 0; i < classes; i += kLanes) {
    const LaneMask real = real_lanes(i, classes);
    const Vector gap = hn::IfThenElseZero(real, highest - load(logits + i));
    const Vector odds = hn::IfThenElseZero(real, hn::Exp(Floats(), hn::Neg(gap)));
    store(odds, gradient + i);
    odds_sum += odds;
    gap_sum += gap;
  }
  odds_sum = hn::SumOfLanes(Floats(), odds_sum);

  const float share = smoothing / static_cast<float>(classes);
  const Vector scale = splat(weight) / odds_sum;
  for (int i = 0; i < classes; i += kLanes) {
    const auto is_label = hn::RebindMask(Floats(), hn::Iota(Ints(), i) == hn::Set(Ints(), label));
    const Vector target = hn::IfThenElseZero(real_lanes(i, classes), splat(weight * share)) +
                          hn::IfThenElseZero(is_label, splat(weight * (1 - smoothing)));
    store(load(gradient + i) * scale - target, gradient + i);
  }

  // The last term counts even without smoothing: through it, any logit that is not finite shows.
  const float top = hn::GetLane(highest);
  const float loss = std::log(hn::GetLane(odds_sum)) + (1 - smoothing) * (top - logits[label]) +
                     share * hn::GetLane(hn::SumOfLanes(Floats(), gap_sum));
  const bool correct =
      logits[label] == top && std::find(logits, logits + label, top) == logits + label;
  return {loss, correct};
}

}  // namespace paceline::cpu::HWY_NAMESPACE
