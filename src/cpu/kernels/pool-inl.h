// Pools: over runs of a conv's output, and over any windows.

namespace paceline::cpu::HWY_NAMESPACE {

/// `size` is an int, or a compile-time constant.
template <class Size, class Function>
HWY_INLINE void pool_runs_of(Size size, Function function, Area area, WindowRuns runs, Pixels y) {
  const int pitch = whole_vectors(area.channels);
  for (int channel = 0; channel < area.channels; channel += kLanes) {
    const LaneMask real = real_lanes(channel, area.channels);
    for (int run = 0; run < area.pixels; ++run) {
      const Pixels places = runs.places.from(run * size);
      Vector best = load(places[0] + channel);
      IntVector winner = hn::Zero(Ints());
      for (int place = 1; place < size; ++place) {
        const Vector value = load(places[place] + channel);
        const auto wins = hn::RebindMask(Ints(), value > best);
        winner = hn::Max(winner, hn::IfThenElseZero(wins, hn::Set(Ints(), place)));
        best = hn::Max(best, value);
      }
      store(function.apply(best, real), y[run] + channel);
      hn::StoreU(hn::DemoteTo(LaneBytes(), winner), LaneBytes(),
                 runs.winners + run * pitch + channel);
    }
  }
}

HWY_FLATTEN inline void pool_runs(Area area, WindowRuns runs, Activation activation, Pixels y) {
  with_activation(activation, [&](auto function) HWY_ATTR {
    if (runs.size == 4) {
      pool_runs_of(std::integral_constant<int, 4>(), function, area, runs, y);
    } else {
      pool_runs_of(runs.size, function, area, runs, y);
    }
  });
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
