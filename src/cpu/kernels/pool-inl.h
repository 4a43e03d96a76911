// Pools: over runs of a conv's output, and over any windows.

namespace paceline::cpu::HWY_NAMESPACE {

/// Stores the larger of `floor` and the maximum of `count` values, and which was the first to have
/// that maximum.
template <class ValueAt>
HWY_INLINE void store_maximum(int count, const ValueAt& value_at, Vector floor, float* to,
                              uint8_t* winners) {
  Vector best = value_at(0);
  IntVector winner = hn::Zero(Ints());
  _Pragma("GCC unroll 4") for (int place = 1; place < count; ++place) {
    const Vector value = value_at(place);
    const auto wins = hn::RebindMask(Ints(), value > best);
    winner = hn::Max(winner, hn::IfThenElseZero(wins, hn::Set(Ints(), place)));
    best = hn::Max(best, value);
  }
  store(hn::Max(floor, best), to);
  hn::StoreU(hn::DemoteTo(LaneBytes(), winner), LaneBytes(), winners);
}

HWY_FLATTEN inline void pool_runs(Area area, WindowRuns runs, bool relu, Pixels y) {
  const int pitch = whole_vectors(area.channels);
  for (int run = 0; run < area.pixels; ++run) {
    const Pixels places = runs.places.from(run * runs.size);
    for (int channel = 0; channel < pitch; channel += kLanes) {
      store_maximum(
          runs.size, [&](int place) HWY_ATTR { return load(places[place] + channel); },
          floor_of(relu), y[run] + channel, runs.winners + run * pitch + channel);
    }
  }
}

inline void unpool_runs(Area area, Pixels gradient, WindowRuns runs, int winners_pitch) {
  for (int run = 0; run < area.pixels; ++run) {
    for (int channel = 0; channel < area.channels; channel += kLanes) {
      const IntVector winner = load_bytes(runs.winners + run * winners_pitch + channel);
      const Vector value = load(gradient[run] + channel);
      for (int place = 0; place < runs.size; ++place) {
        const LaneMask won = hn::RebindMask(Floats(), winner == hn::Set(Ints(), place));
        store(hn::IfThenElseZero(won, value), runs.places[run * runs.size + place] + channel);
      }
    }
  }
}

/// One vector of channels of one window.
struct WindowLanes {
  int64_t start;
  PoolWindow window;
  int64_t row_pitch;
  int pitch;

  /// Calls `action` with the offset of each place, row by row.
  template <class Action>
  HWY_INLINE void for_places(const Action& action) const {
    for (int row = 0; row < window.rows; ++row) {
      for (int column = 0; column < window.columns; ++column) {
        action(start + row * row_pitch + column * pitch);
      }
    }
  }

  /// The first value that is largest once multiplied by `sign`. Notes where it lies.
  HWY_INLINE Vector maximum(const float* input, Vector sign, int32_t* winners) const {
    Vector best = load(input + start);
    Vector best_signed = best * sign;
    Vector winner = name_of(start);
    for_places([&](int64_t place) HWY_ATTR {
      const Vector value = load(input + place);
      const LaneMask wins = value * sign > best_signed;
      best_signed = hn::Max(best_signed, value * sign);
      best = hn::IfThenElse(wins, value, best);
      winner = hn::IfThenElse(wins, name_of(place), winner);
    });
    hn::StoreU(hn::BitCast(Ints(), winner), Ints(), winners);
    return best;
  }

  static HWY_INLINE Vector name_of(int64_t place) {
    return hn::BitCast(Floats(), hn::Set(Ints(), static_cast<int32_t>(place)));
  }

  HWY_INLINE Vector average(const float* input) const {
    Vector sum = zero();
    for_places([&](int64_t place) HWY_ATTR { sum += load(input + place); });
    return sum * splat(window.weight);
  }
};

/// Calls `action(lanes, channel, that vector in pooled, its number among the winners)` for all of
/// the output.
template <class Action>
HWY_INLINE void for_windows(const Pooling& pooling, Pixels pooled, const Action& action) {
  const int pitch = whole_vectors(pooling.channels);
  int64_t pixel = 0;
  for (const PoolWindow window : pooling.windows) {
    for (int channel = 0; channel < pitch; channel += kLanes) {
      action(WindowLanes{window.offset + channel, window, pooling.row_pitch, pitch}, channel,
             pooled[pixel] + channel, pixel * pitch + channel);
    }
    ++pixel;
  }
}

HWY_INLINE Vector sign_of(Vector x) {
  return hn::IfThenElseZero(x > zero(), splat(1)) - hn::IfThenElseZero(zero() > x, splat(1));
}

HWY_FLATTEN inline void pool(const Pooling& pooling, Pixels y) {
  const Pooling p = pooling;
  for_windows(p, y, [&](WindowLanes lanes, int channel, float* cell, int64_t index) HWY_ATTR {
    if (!p.maximum) return store(lanes.average(p.input), cell);
    const Vector sign = p.signs != nullptr ? sign_of(load(p.signs + channel)) : splat(1);
    store(lanes.maximum(p.input, sign, p.winners + index), cell);
  });
}

HWY_FLATTEN inline void pool_backward(const Pooling& pooling, Pixels gradient,
                                      float* input_gradient) {
  const Pooling p = pooling;
  for_windows(p, gradient, [&](WindowLanes lanes, int, const float* cell, int64_t index) HWY_ATTR {
    const Vector value = load(cell);
    if (!p.maximum) {
      const Vector share = value * splat(lanes.window.weight);
      return lanes.for_places([&](int64_t place)
                                  HWY_ATTR { add_to(share, input_gradient + place); });
    }
    const IntVector winner = hn::LoadU(Ints(), p.winners + index);
    lanes.for_places([&](int64_t place) HWY_ATTR {
      const auto won = winner == hn::Set(Ints(), static_cast<int32_t>(place));
      add_to(hn::IfThenElseZero(hn::RebindMask(Floats(), won), value), input_gradient + place);
    });
  });
}

}  // namespace paceline::cpu::HWY_NAMESPACE
