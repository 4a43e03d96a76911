#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/team.h"
#include "cpu/kernels/kernels.h"
#include "cpu/layout.h"
#include "cpu/storage.h"
#include "data/preprocessing.h"
#include "graph/graph.h"
#include "learner/learner.h"

namespace paceline::cpu {

/// One thread's view of a step. Ops hold only offsets, so a plan can be made without its memory.
struct alignas(64) Context {
  int thread = 0;
  int threads = 1;
  Team* team = nullptr;

  float* weights = nullptr;
  float* derived_weights = nullptr;
  /// The learner's gradients, and this thread's own sums of them.
  float* gradients = nullptr;
  float* own_gradients = nullptr;
  float* batch_arrays = nullptr;
  float* own_arrays = nullptr;
  /// This thread's, for what an op keeps between calls, such as sums over a phase. It starts at
  /// zero.
  float* sums = nullptr;
  /// This thread's, until the op returns.
  float* scratch = nullptr;

  const Batch* batch = nullptr;
  /// That of the next step, where it is known.
  const Batch* next_batch = nullptr;
  /// The part of the batch in hand: a tile, or all of it in a phase not split by samples.
  Range samples;
  /// Whether all threads have those samples, and share their rows.
  bool by_rows = false;
  /// If set, ops that own their gradient update their weights with it in place of storing it.
  const Update* update = nullptr;
  Reducer* reducer = nullptr;
  /// Where inference writes.
  float* logits = nullptr;

  Tally tally;
  /// Of the products really computed.
  int64_t multiply_adds = 0;
  Lookahead lookahead;

  /// This thread's share of `count` things.
  Range share(int64_t count) const { return share_of(count, thread, threads); }
  /// Its share of `floats`, cut between cache lines so that no two threads write to one.
  Range share_by_lines(Range floats) const {
    const Range lines = share(divide_up(floats.size(), kLine));
    return {floats.begin + lines.begin * kLine,
            std::min(floats.begin + lines.end * kLine, floats.end)};
  }
  /// Its part of that many pixels or rows of the samples in hand.
  Range part_of(int64_t count) const { return by_rows ? share(count) : Range{0, count}; }
};

/// Where one of a node's arrays lies.
struct Place {
  int64_t offset = 0;
  int64_t sample_size = 0;
  bool whole_batch = false;

  /// Of the first sample in hand.
  float* start(const Context& context) const {
    return whole_batch ? context.batch_arrays + offset + context.samples.begin * sample_size
                       : context.own_arrays + offset;
  }
};

/// A node's output, as it and its consumers see it.
struct Port {
  Layout layout;
  /// For a whole tile.
  std::vector<int32_t> pixel_offsets;
  bool needs_gradient = false;
  Place value;
  Place gradient;
  Place winners;

  /// Of all the samples in hand.
  Pixels all_values(const Context& context) const {
    return {value.start(context), pixel_offsets.data()};
  }
  Pixels all_gradients(const Context& context) const {
    return {gradient.start(context), pixel_offsets.data()};
  }

  /// Of this thread's part of them.
  Range pixels(const Context& context) const {
    return context.part_of(context.samples.size() * layout.shape.pixels());
  }
  Area area(const Context& context) const {
    return {static_cast<int>(pixels(context).size()), layout.shape.channels};
  }
  Pixels values(const Context& context) const {
    return all_values(context).from(pixels(context).begin);
  }
  Pixels gradients(const Context& context) const {
    return all_gradients(context).from(pixels(context).begin);
  }
};

/// A port as one consumer reads it.
struct Input {
  const Port* port = nullptr;
  bool adds_gradient = false;

  const Port* operator->() const { return port; }
  Sink sink(const Context& context) const { return {port->gradients(context), adds_gradient}; }

  /// For ops that can only add to the gradient. `samples` count from the first in hand.
  void prepare_to_add(const Context& context, Range samples) const {
    const int64_t pitch = port->gradient.sample_size;
    if (!context.by_rows) clear_gradient(context, {samples.begin * pitch, samples.end * pitch});
  }

  /// Calls `add` with this thread's part of so many `stripes` of the output, each of which adds to
  /// the gradient where up to `overlap` of the next stripes do. Threads that share rows take half
  /// of theirs at a time, which keeps them apart.
  template <class Add>
  void scatter(const Context& context, int64_t stripes, int64_t overlap, const Add& add) const {
    if (!context.by_rows || !port->needs_gradient) return add(context.part_of(stripes));
    clear_gradient(context, context.share(context.samples.size() * port->gradient.sample_size));
    const int64_t turns = overlap > 0 ? 2 : 1;
    const int64_t busy =
        std::clamp<int64_t>(stripes / std::max<int64_t>(1, 2 * overlap), 1, context.threads);
    for (int64_t turn = 0; turn < turns; ++turn) {
      context.team->barrier();
      if (context.thread < busy)
        add(share_of(stripes, context.thread * turns + turn, busy * turns));
    }
  }

  void clear_gradient(const Context& context, Range floats) const {
    if (!adds_gradient) std::fill_n(port->gradient.start(context) + floats.begin, floats.size(), 0);
  }
};

/// What the ops of a plan ask for while they are made.
struct Needs {
  /// Floats for each thread.
  int64_t scratch = 0;
  int64_t sums = 0;
  /// Floats worked out from the weights by Op::derive.
  int64_t derived = 0;

  void ask_scratch(int64_t floats) { scratch = std::max(scratch, round_up(floats, kLine)); }
  /// These return the offset.
  int64_t ask_sums(int64_t floats) { return std::exchange(sums, sums + round_up(floats, kLine)); }
  int64_t ask_derived(int64_t floats) {
    return std::exchange(derived, derived + round_up(floats, kLine));
  }
};

/// All that an op is made from. What it refers to outlives the op.
struct OpSetup {
  const Node& node;
  std::vector<Input> inputs;
  const Port& output;
  const Storage& storage;
  const Kernels& kernels;
  /// Null unless the node is a conv that is to use it.
  const WinogradKernels* winograd;
  /// Whether its plain products are to be in bf16.
  bool bf16;
  Mode mode;
  /// The most samples in a step, in hand at once, and in hand in a phase split by samples.
  int batch_size;
  int tile;
  int own_tile;
  int threads;
  Needs& needs;

  /// The offset in the flat arrays of the node's tensor number `index`.
  int64_t tensor(size_t index) const {
    return static_cast<int64_t>(storage.slots[node.parameters[index]].offset);
  }
  const FilterStorage& filter_storage() const {
    return storage.filters[node.parameters.front()].value();
  }
};

/// The Op::method of plain products in bf16.
constexpr const char* kBf16Method = "bf16";

/// One node's work; see Pass. Several threads call it at once, each with its own Context.
class Op {
 public:
  virtual ~Op() = default;

  /// Does this thread's share of preparing derived weights, before the first phase.
  virtual void derive(Context& /*context*/) {}

  virtual void gather(Context& /*context*/) {}
  virtual void merge(Context& /*context*/) {}
  virtual void forward(Context& context) = 0;
  virtual void gather_backward(Context& /*context*/) {}
  virtual void merge_backward(Context& /*context*/) {}
  virtual void backward(Context& /*context*/) {}
  virtual void weights(Context& /*context*/) {}
  /// After this thread's last tile of the backward pass.
  virtual void finish_backward(Context& /*context*/) {}

  /// How this pass is done, where that is worth showing in a plan.
  virtual std::string method(bool /*backward*/) const { return ""; }
};

std::unique_ptr<Op> make_input(const OpSetup& setup, const Preprocessing& preprocessing,
                               const Options& options);
std::unique_ptr<Op> make_conv(const OpSetup& setup);
std::unique_ptr<Op> make_wide_dense(const OpSetup& setup);
std::unique_ptr<Op> make_pool(const OpSetup& setup);
std::unique_ptr<Op> make_batch_norm(const OpSetup& setup);
/// For kActivate and kAdd.
std::unique_ptr<Op> make_activate(const OpSetup& setup);
std::unique_ptr<Op> make_dropout(const OpSetup& setup, int64_t seed);
std::unique_ptr<Op> make_flatten(const OpSetup& setup);
std::unique_ptr<Op> make_output(const OpSetup& setup, const Network& network);

}  // namespace paceline::cpu
