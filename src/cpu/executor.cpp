#include "cpu/executor.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "cpu/deferring_reducer.h"

namespace paceline::cpu {
namespace {

/// In the order of Pass.
constexpr std::array kPasses{&Op::gather,   &Op::merge,           &Op::forward,
                             &Op::forward,  &Op::gather_backward, &Op::merge_backward,
                             &Op::backward, &Op::weights};

/// A thread fetches at most this many floats of its next tile, which leaves the L2 cache room for
/// the one in hand.
constexpr int64_t kLookaheadFloats = 96 << 10;

}  // namespace

Executor::Executor(const Model& model, Mode mode, float* weights, float* gradients, Range stage)
    : plan_(model, mode, stage),
      nodes_(stage.size() > 0 ? stage : Range{0, std::ssize(plan_.graph())}),
      kernels_(model.kernels),
      storage_(model.storage),
      memory_(plan_.size()),
      contexts_(plan_.threads()),
      stopwatches_(plan_.threads()),
      squares_(plan_.threads()),
      first_tasks_{0},
      team_(plan_.threads()) {
  float* batch_arrays = memory_.data() + plan_.derived_size();
  for (int thread = 0; thread < plan_.threads(); ++thread) {
    float* own = batch_arrays + plan_.batch_arrays_size() + thread * plan_.own_size();
    float* own_arrays = own + plan_.own_gradients_size();
    float* sums = own_arrays + plan_.own_arrays_size();
    contexts_[thread] = {.thread = thread,
                         .threads = plan_.threads(),
                         .team = &team_,
                         .weights = weights,
                         .derived_weights = memory_.data(),
                         .gradients = gradients,
                         .own_gradients = own,
                         .batch_arrays = batch_arrays,
                         .own_arrays = own_arrays,
                         .sums = sums,
                         .scratch = sums + plan_.sums_size()};
  }
  for (const Phase& phase : plan_.phases()) {
    first_tasks_.push_back(first_tasks_.back() + phase.tasks.size());
  }
}

std::vector<Tally> Executor::train(std::span<const Step> steps) {
  for (const Step& step : steps) check(step.batch);
  std::vector<Tally> tallies(steps.size() * plan_.threads());
  run([&](Context& context) {
    Tally* own = tallies.data() + steps.size() * context.thread;
    for (const Step& step : steps) {
      context.next_batch = &step != &steps.back() ? &(&step + 1)->batch : nullptr;
      train_step(context, step);
      *own++ = std::exchange(context.tally, {});
    }
  });
  for (size_t index = steps.size(); index < tallies.size(); ++index) {
    tallies[index % steps.size()] += tallies[index];
  }
  tallies.resize(steps.size());
  return tallies;
}

std::vector<OpProfile> Executor::profile(std::span<const Step> steps) {
  std::vector<OpProfile> profile;
  for (const Phase& phase : plan_.phases()) {
    for (const Task& task : phase.tasks) {
      const bool bf16 = plan_.method_of(task) == kBf16Method;
      profile.push_back(
          {.name = plan_.name_of(task), .precision = bf16 ? Precision::kBf16 : Precision::kFp32});
    }
  }
  for (const char* name : {"prepare weights", "update", "wait"}) profile.push_back({name});

  for (Stopwatch& stopwatch : stopwatches_) stopwatch.start(profile.size());
  train(steps);
  for (Stopwatch& stopwatch : stopwatches_) {
    const std::vector<Stopwatch::Entry> entries = stopwatch.stop();
    for (size_t index = 0; index < entries.size(); ++index) {
      profile[index].seconds += entries[index].seconds / plan_.threads();
      profile[index].flops += 2 * static_cast<double>(entries[index].multiply_adds);
    }
  }
  return profile;
}

std::span<float> Executor::array(const Place& place, int64_t samples) const {
  return {contexts_.front().batch_arrays + place.offset,
          static_cast<size_t>(samples * place.sample_size)};
}

Tally Executor::gradient(const Batch& batch, Reducer* reducer) {
  return run_part(Part::kWhole, batch, reducer);
}

Tally Executor::run_part(Part part, const Batch& batch, Reducer* reducer) {
  check(batch);
  DeferringReducer deferring(reducer);
  const Tally tally = run([&](Context& context) {
    context.batch = &batch;
    context.reducer = &deferring;
    if (part != Part::kBackward) prepare(context);
    for (size_t index = 0; index < plan_.phases().size(); ++index) {
      const Phase& phase = plan_.phases()[index];
      const Task& first = phase.tasks.front();
      const Part own = first.pass <= Pass::kForward ? Part::kForward : Part::kBackward;
      if (!nodes_.contains(first.node) || (part != Part::kWhole && part != own)) continue;
      run_phase(context, index);
      publish_gradients(context, phase);
    }
  });
  deferring.rethrow();
  return tally;
}

void Executor::apply(const Update& update) {
  run([&](Context& context) { update_all(context, update); });
}

void Executor::infer(const Dataset& data, std::span<const uint32_t> rows, float* logits,
                     bool weights_moved) {
  const int64_t steps = divide_up(std::ssize(rows), plan_.batch_size());
  run([&](Context& context) {
    if (weights_moved) prepare(context);
    for (int64_t step = 0; step < steps; ++step) {
      const Range part = share_of(std::ssize(rows), step, steps);
      const Batch batch{.data = &data, .rows = rows.subspan(part.begin, part.size())};
      context.batch = &batch;
      context.logits = logits + part.begin * plan_.model().network.classes;
      for (size_t phase = 0; phase < plan_.phases().size(); ++phase) run_phase(context, phase);
    }
  });
}

void Executor::check(const Batch& batch) const {
  if (std::ssize(batch.rows) > plan_.batch_size()) {
    throw std::logic_error("the batch is larger than the learner was made for");
  }
}

Tally Executor::run(const std::function<void(Context&)>& work) {
  for (Context& context : contexts_) {
    context.update = nullptr;
    context.reducer = nullptr;
    context.tally = {};
  }
  team_.run([&](int thread) { work(contexts_[thread]); });
  Tally tally;
  for (const Context& context : contexts_) tally += context.tally;
  return tally;
}

void Executor::train_step(Context& context, const Step& step) {
  // No weight may move before the length of the whole gradient is known.
  const bool fused = step.update.clip_norm == 0;
  context.batch = &step.batch;
  context.update = fused ? &step.update : nullptr;
  prepare(context);
  for (size_t phase = 0; phase < plan_.phases().size(); ++phase) run_phase(context, phase);
  if (fused) return update_summed(context, step.update);
  const Range part = context.share_by_lines({0, storage_.summed_size});
  sum_gradients(part, context.gradients + part.begin);
  lap(context, kUpdate);
  barrier(context);
  update_all(context, step.update);
}

void Executor::prepare(Context& context) {
  std::fill_n(context.own_gradients, plan_.own_gradients_size(), 0);
  for (auto node = static_cast<int>(nodes_.begin); node < nodes_.end; ++node)
    plan_.op(node).derive(context);
  lap(context, kPrepare);
  if (plan_.derived_size() > 0) barrier(context);
}

void Executor::run_phase(Context& context, size_t index) {
  const Split split = plan_.phases()[index].split;
  context.by_rows = split == Split::kRows;
  context.lookahead.clear();
  if (split == Split::kSamples) {
    run_tiles(context, index);
  } else {
    run_tasks(context, index, {0, std::ssize(context.batch->rows)});
  }
  finish_tasks(context, index);
  barrier(context);
}

void Executor::run_tiles(Context& context, size_t phase) {
  const Range share = context.share(std::ssize(context.batch->rows));
  const int64_t tiles = divide_up(share.size(), plan_.tile(phase));
  const bool down = plan_.goes_down(phase);
  const auto tile_at = [&](int64_t number) {
    return share_of(share, down ? tiles - 1 - number : number, tiles);
  };
  for (int64_t number = 0; number < tiles; ++number) {
    look_ahead(context, phase, number + 1 < tiles ? tile_at(number + 1) : Range{});
    run_tasks(context, phase, tile_at(number));
  }
  // What the input asked for in a phase with too few products.
  while (context.lookahead.pending()) context.lookahead.advance(INT32_MAX);
}

void Executor::look_ahead(Context& context, size_t phase, Range samples) const {
  context.lookahead.clear();
  int64_t room = kLookaheadFloats;
  for (const Place& place : plan_.streams(phase)) {
    const int64_t floats = std::min(room, samples.size() * place.sample_size);
    context.lookahead.add(context.batch_arrays + place.offset + samples.begin * place.sample_size,
                          floats * sizeof(float));
    room -= floats;
  }
}

void Executor::run_tasks(Context& context, size_t phase, Range samples) {
  context.samples = samples;
  size_t entry = first_tasks_[phase];
  for (const Task& task : plan_.phases()[phase].tasks) {
    (plan_.op(task.node).*kPasses[static_cast<int>(task.pass)])(context);
    stopwatches_[context.thread].lap(entry++, context.multiply_adds);
  }
}

void Executor::finish_tasks(Context& context, size_t phase) {
  size_t entry = first_tasks_[phase];
  for (const Task& task : plan_.phases()[phase].tasks) {
    if (task.pass == Pass::kBackward) plan_.op(task.node).finish_backward(context);
    stopwatches_[context.thread].lap(entry++, context.multiply_adds);
  }
}

void Executor::update_summed(Context& context, const Update& update) {
  constexpr int64_t kPiece = 1024;
  alignas(64) std::array<float, kPiece> total;
  const Range part = context.share_by_lines({0, storage_.summed_size});
  for (int64_t begin = part.begin; begin < part.end; begin += kPiece) {
    const Range piece{begin, std::min(begin + kPiece, part.end)};
    const float* gradient = context.own_gradients + begin;
    if (context.threads > 1) {
      sum_gradients(piece, total.data());
      gradient = total.data();
    }
    kernels_.update(update, context.weights, gradient, begin, piece.size());
  }
  lap(context, kUpdate);
  barrier(context);
}

void Executor::update_all(Context& context, Update update) {
  const Range part = context.share_by_lines({0, storage_.trainable_size});
  if (update.clip_norm > 0) {
    double& squares = squares_[context.thread] = 0;
    for_each_group(update, part.begin, part.end,
                   [&](const Group& group, size_t begin, size_t count) {
                     if (!group.frozen())
                       squares += kernels_.sum_squares(context.gradients + begin, count);
                   });
    lap(context, kUpdate);
    barrier(context);
    update = clipped(update, std::accumulate(squares_.begin(), squares_.end(), 0.0));
  }
  kernels_.update(update, context.weights, context.gradients + part.begin, part.begin, part.size());
  lap(context, kUpdate);
  barrier(context);
}

/// Completes the gradients of the nodes whose backward pass was in `phase`, and tells the reducer.
void Executor::publish_gradients(Context& context, const Phase& phase) {
  const auto for_finished = [&](const auto& action) {
    for (const Task& task : phase.tasks) {
      if (task.pass != plan_.last_pass(task.node)) continue;
      for (const int parameter : plan_.graph()[task.node].parameters) {
        const auto begin = static_cast<int64_t>(storage_.slots[parameter].offset);
        const auto size = static_cast<int64_t>(storage_.slots[parameter].size);
        if (begin < storage_.trainable_size) action(Range{begin, begin + size});
      }
    }
  };
  for_finished([&](Range tensor) {
    if (tensor.begin >= storage_.summed_size) return;
    const Range part = context.share_by_lines(tensor);
    sum_gradients(part, context.gradients + part.begin);
  });
  barrier(context);
  if (context.thread != 0) return;
  for_finished([&](Range tensor) {
    context.reducer->ready({context.gradients + tensor.begin, context.gradients + tensor.end});
  });
}

void Executor::sum_gradients(Range range, float* total) const {
  kernels_.sum_parts(contexts_.front().own_gradients + range.begin, plan_.own_size(),
                     plan_.threads(), total, range.size());
}

void Executor::lap(Context& context, Overhead overhead) {
  stopwatches_[context.thread].lap(first_tasks_.back() + overhead, context.multiply_adds);
}

void Executor::barrier(Context& context) {
  team_.barrier();
  lap(context, kWait);
}

}  // namespace paceline::cpu
