// The end of a step: summing the threads' gradients, and moving the weights.

namespace paceline::cpu::HWY_NAMESPACE {

inline void sum_parts(const float* first, int64_t stride, int parts, float* total, size_t count) {
  const float* sum = first;
  if (parts == 1) std::copy_n(first, count, total);
  for (int part = 1; part < parts; ++part, sum = total) {
    const float* next = first + part * stride;
    for (size_t i = 0; i < count; i += kLanes) store(load(sum + i) + load(next + i), total + i);
  }
}

inline double sum_squares(const float* values, size_t count) {
  // A float sums only a short run, which keeps the result exact to a few digits at any size.
  constexpr size_t kRun = 1024;
  double total = 0;
  for (size_t begin = 0; begin < count; begin += kRun) {
    Vector sum = zero();
    for (size_t i = begin; i < std::min(begin + kRun, count); i += kLanes) {
      sum = hn::MulAdd(load(values + i), load(values + i), sum);
    }
    total += hn::GetLane(hn::SumOfLanes(Floats(), sum));
  }
  return total;
}

/// The rules are portable scalar code, which the compiler vectorises for this target.
inline void update(const Update& step, float* weights, const float* gradients, size_t begin,
                   size_t count) {
  update_range(step, weights, gradients, begin, count);
}

}  // namespace paceline::cpu::HWY_NAMESPACE
