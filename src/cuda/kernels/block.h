#pragma once

#include "base/portable.h"

/// How a kernel's body is run by a block of threads, on a card or by the host. A `Block` has:
///
///     int index() const;
///     void each(action) const;         // `action(thread)` on all its threads, then a barrier.
///     T* shared<T>() const;            // One for each thread.
///     bool is_last(ticket, n) const;   // Of the n blocks with this ticket. It sees their writes.
///
/// A body either has `items()` and is called with each, or is a Sum. No body waits or uses atomics
/// itself, so its result does not depend on the order in which threads and blocks run.
namespace paceline::cuda {

inline constexpr int kBlockThreads = 256;

/// The terms of a sum that one thread takes.
struct Terms {
  int first;
  int step;
  int end;
};

/// A body with `outputs()` sums of `terms()` each. `sum(output, Terms)` gives a Total of some, and
/// `finish(output, total)` takes that of all. If it takes Terms as well, all the threads of the sum
/// call it. `kTermsAdjacent` says whether terms lie side by side in memory, or outputs do.
template <class Body>
concept Sum = requires { typename Body::Total; };

template <class Body>
concept FinishesTogether =
    requires(Body body, typename Body::Total total) { body.finish(0, total, Terms{}); };

/// How a launch is cut into blocks. For a Sum, it decides the order of the additions.
struct Cut {
  int blocks = 0;
  /// 2^slice_bits threads in each of `parts` blocks share an output's terms.
  int slice_bits = 0;
  int parts = 1;
  /// Where those blocks leave their totals, and count themselves. The counts start and end at 0.
  void* partials = nullptr;
  unsigned* tickets = nullptr;
};

template <class Block, Sum Body>
class Summation {
 public:
  PACELINE_ELEMENTWISE Summation(const Block& block, const Body& body, const Cut& cut)
      : block_(block),
        body_(body),
        cut_(cut),
        totals_(block.template shared<Total>()),
        slices_(1 << cut.slice_bits),
        width_(kBlockThreads >> cut.slice_bits),
        group_(block.index() / cut.parts) {}

  PACELINE_ELEMENTWISE void run() const {
    const int part = block_.index() % cut_.parts;
    for_seats([&](Seat seat) {
      const Terms terms{part * slices_ + seat.slice, cut_.parts * slices_, body_.terms()};
      totals_[seat.thread] = body_.sum(seat.output, terms);
    });
    fold_slices();
    if (cut_.parts > 1 && !fold_parts()) return;
    for_seats([&](Seat seat) { finish(seat); });
  }

 private:
  using Total = typename Body::Total;

  struct Seat {
    int thread;
    int slice;
    /// The output's place in the block.
    int place;
    int output;
  };

  /// From one slice's thread to the next's.
  PACELINE_ELEMENTWISE int pitch() const { return Body::kTermsAdjacent ? 1 : width_; }

  template <class Action>
  PACELINE_ELEMENTWISE void for_seats(const Action& action) const {
    block_.each([&](int thread) {
      const int slice =
          Body::kTermsAdjacent ? thread & (slices_ - 1) : thread * slices_ / kBlockThreads;
      const int place = Body::kTermsAdjacent ? thread >> cut_.slice_bits : thread & (width_ - 1);
      const int output = group_ * width_ + place;
      if (output < body_.outputs()) action(Seat{thread, slice, place, output});
    });
  }

  PACELINE_ELEMENTWISE void fold_slices() const {
    for (int half = slices_ / 2; half > 0; half /= 2) {
      for_seats([&](Seat seat) {
        if (seat.slice < half) totals_[seat.thread] += totals_[seat.thread + half * pitch()];
      });
    }
  }

  /// Whichever block ends last adds up all their totals, in the order of the parts. That saves a
  /// launch. Returns whether it is this one.
  PACELINE_ELEMENTWISE bool fold_parts() const {
    auto* partials = static_cast<Total*>(cut_.partials);
    for_seats([&](Seat seat) {
      if (seat.slice == 0) partials[block_.index() * width_ + seat.place] = totals_[seat.thread];
    });
    if (!block_.is_last(cut_.tickets + group_, cut_.parts)) return false;
    for_seats([&](Seat seat) {
      Total total{};
      for (int part = seat.slice; part < cut_.parts; part += slices_)
        total += partials[(group_ * cut_.parts + part) * width_ + seat.place];
      totals_[seat.thread] = total;
    });
    fold_slices();
    return true;
  }

  PACELINE_ELEMENTWISE void finish(Seat seat) const {
    const Total& total = totals_[seat.thread - seat.slice * pitch()];
    if constexpr (FinishesTogether<Body>) {
      body_.finish(seat.output, total, Terms{seat.slice, slices_, body_.terms()});
    } else if (seat.slice == 0) {
      body_.finish(seat.output, total);
    }
  }

  const Block& block_;
  const Body& body_;
  const Cut& cut_;
  Total* totals_;
  int slices_;
  /// The outputs in a block.
  int width_;
  int group_;
};

template <class Block, class Body>
PACELINE_ELEMENTWISE void run_block(const Block& block, const Body& body, const Cut& cut) {
  if constexpr (Sum<Body>) {
    Summation<Block, Body>(block, body, cut).run();
  } else {
    block.each([&](int thread) {
      const int item = block.index() * kBlockThreads + thread;
      if (item < body.items()) body(item);
    });
  }
}

}  // namespace paceline::cuda
