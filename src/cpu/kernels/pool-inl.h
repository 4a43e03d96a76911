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

inline void unpool_runs(Area area, Pixels gradient, WindowRuns runs) {
  const int pitch = whole_vectors(area.channels);
  for (int run = 0; run < area.pixels; ++run) {
    for (int channel = 0; channel < area.channels; channel += kLanes) {
      const IntVector winner = load_bytes(runs.winners + run * pitch + channel);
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

  HWY_INLINE Vector maximum(const float* input) const {
    Vector best = load(input + start);
    for_places([&](int64_t place) HWY_ATTR { best = hn::Max(best, load(input + place)); });
    return best;
  }

  HWY_INLINE Vector average(const float* input) const {
    Vector sum = zero();
    for_places([&](int64_t place) HWY_ATTR { sum += load(input + place); });
    return sum * splat(window.weight);
  }
};

/// Calls `action(lanes, the same vector in pooled)` for all of the output.
template <class Action>
HWY_INLINE void for_windows(const Pooling& pooling, Pixels pooled, const Action& action) {
  const int pitch = whole_vectors(pooling.channels);
  const int64_t row_pitch = pooling.row_pitch;
  int pixel = 0;
  for (const PoolWindow window : pooling.windows) {
    float* cell = pooled[pixel++];
    for (int channel = 0; channel < pitch; channel += kLanes) {
      action(WindowLanes{window.offset + channel, window, row_pitch, pitch}, cell + channel);
    }
  }
}

HWY_FLATTEN inline void pool(const Pooling& pooling, Pixels y) {
  const float* input = pooling.input;
  const bool maximum = pooling.maximum;
  for_windows(pooling, y, [=](const WindowLanes& lanes, float* cell) HWY_ATTR {
    store(maximum ? lanes.maximum(input) : lanes.average(input), cell);
  });
}

HWY_FLATTEN inline void pool_backward(const Pooling& pooling, Pixels gradient,
                                      float* input_gradient) {
  if (!pooling.maximum) {
    for_windows(pooling, gradient, [=](const WindowLanes& lanes, const float* cell) HWY_ATTR {
      const Vector share = load(cell) * splat(lanes.window.weight);
      lanes.for_places([&](int64_t place) HWY_ATTR { add_to(share, input_gradient + place); });
    });
    return;
  }
  const float* input = pooling.input;
  for_windows(pooling, gradient, [=](const WindowLanes& lanes, const float* cell) HWY_ATTR {
    const Vector best = lanes.maximum(input);
    Vector unclaimed = load(cell);  // The first place that has the maximum takes it all.
    lanes.for_places([&](int64_t place) HWY_ATTR {
      const LaneMask wins = load(input + place) == best;
      add_to(hn::IfThenElseZero(wins, unclaimed), input_gradient + place);
      unclaimed = hn::IfThenZeroElse(wins, unclaimed);
    });
  });
}

}  // namespace paceline::cpu::HWY_NAMESPACE
