#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "cpu/ops/conv_geometry.h"
#include "cpu/ops/pairs.h"

/// A dense layer too large to give each thread a gradient of it. Threads share its weights, and
/// each takes the whole batch through its own.
namespace paceline::cpu {

/// Threads in groups. The groups share one axis of some work, and a group's threads another.
struct ThreadGrid {
  int groups = 1;
  int ways = 1;

  /// The one that shares two sets of panels most evenly, where sharing the second has a
  /// `surcharge`.
  static ThreadGrid for_panels(int threads, const Panels& first, const Panels& second,
                               double surcharge);

  Range first_share(const Context& context, int64_t items) const {
    return share_of(items, context.thread / ways, groups);
  }
  Range second_share(const Context& context, int64_t items) const {
    return share_of(items, context.thread % ways, ways);
  }
};

/// What both passes know of the layer.
struct WideGeometry : ConvGeometry {
  explicit WideGeometry(const OpSetup& setup);

  int64_t input_pitch;
  int64_t output_pitch;
  /// The most samples in one product, and where each starts.
  int64_t chunk;
  std::vector<int32_t> input_rows;
  std::vector<int32_t> output_rows;
  /// Of the backward pass: groups share blocks of inputs, and their threads the panels.
  ThreadGrid owners;

  /// No samples are one empty chunk, so that their gradient of zero gets written.
  template <class Action>
  void for_chunks(Range samples, const Action& action) const {
    const int64_t chunks = std::max<int64_t>(1, divide_up(samples.size(), chunk));
    for (int64_t number = 0; number < chunks; ++number) {
      action(share_of(samples, number, chunks));
    }
  }

  const float* inputs(const Context& context, int64_t sample) const {
    return input->value.start(context) + patches[0] + sample * input_pitch;
  }

  /// The rows of weights of these blocks of inputs, which are the panels of Filters::by_output.
  Range rows_of(Range blocks) const {
    const Panels& all = filters.by_output();
    return filters.rows_of(
        {blocks.begin * all.width, std::min(blocks.end * all.width, all.columns)});
  }

  /// Where these rows of a panel lie in the flat arrays.
  Range weights_at(Range rows, int64_t panel) const {
    const int64_t start = weights + filters.by_input().start_of(panel);
    const int64_t width = filters.by_input().columns_of(panel).size();
    return {start + rows.begin * width, start + rows.end * width};
  }
};

class WideForward {
 public:
  WideForward(const OpSetup& setup, const WideGeometry& geometry);

  void run(Context& context) const;

 private:
  /// Some of the products, and where their sums start.
  struct Work {
    Range samples;
    Range steps;
    Range panels;
    float* sums = nullptr;
    /// Whether the steps are all that there are.
    bool whole = true;
  };

  void run_by_outputs(Context& context) const;
  void run_by_inputs(Context& context) const;
  void run_work(Context& context, const Work& work) const;
  void run_steps(Context& context, const Work& work, Range steps) const;
  PairedSteps pair_inputs(const Context& context, Range samples, Range steps,
                          Product& product) const;

  const WideGeometry& geometry_;
  /// Of panels and samples.
  ThreadGrid grid_;
  /// If threads share the inputs instead: the offset of their sums among the derived weights.
  std::optional<int64_t> partial_sums_;
  /// For bf16: where each sample's paired inputs start.
  std::vector<int32_t> paired_rows_;
};

/// It goes through the weights in *blocks* of inputs and *slabs* of outputs. A thread updates each
/// of its blocks as soon as it has the gradient, while both are in the cache.
class WideBackward {
 public:
  WideBackward(const OpSetup& setup, const WideGeometry& geometry);

  void run(Context& context) const;

 private:
  /// Some of the work: of these samples, blocks and panels, these gradients.
  struct Sweep {
    Range samples;
    Range blocks;
    Range panels;
    bool input = false;
    bool weights = false;
  };

  /// The parts of a thread's scratch. All but the first two are for bf16; the last two hold the
  /// output's gradients, paired in each direction. PairedSteps follow them.
  enum Room { kTransposed, kGradient, kPairedWeights, kPairedInputs, kByOutput, kBySample, kRooms };

  void run_sweep(Context& context, const Sweep& sweep) const;
  void run_slab(Context& context, const Sweep& slab) const;
  void pair_gradients(const Context& context, const Sweep& slab) const;
  void look_ahead(Context& context, int64_t block, Range panels) const;
  void input_gradient(Context& context, const Sweep& slab, int64_t block) const;
  void weight_gradient(Context& context, const Sweep& slab, int64_t block) const;

  Range rows_of(int64_t block) const { return geometry_.rows_of({block, block + 1}); }
  Range outputs_of(Range panels) const;
  std::span<const int32_t> pairs_of(const Context& context, int64_t count) const;
  const float* gradients(const Context& context, const Sweep& slab) const;
  float* room(const Context& context, Room room) const { return context.scratch + rooms_[room]; }

  const WideGeometry& geometry_;
  int64_t slab_panels_;
  std::array<int64_t, kRooms + 1> rooms_{};
  /// For bf16: from one row of a slab's paired gradients to the next, and the offsets of those rows
  /// and of the rows of a block's paired inputs.
  int64_t slab_pitch_;
  std::vector<int32_t> slab_rows_;
  std::vector<int32_t> block_rows_;
  std::vector<int32_t> evens_;
};

}  // namespace paceline::cpu
