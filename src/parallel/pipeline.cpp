// The layers are split over some workers, and micro-batches flow through them, one forward and one
// backward in turn. Weights move only after the whole batch, so the result is one worker's.
// Neighbouring ranks form a pipeline, and the same stages of all pipelines sum their gradients.

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "parallel/strategy.h"

namespace paceline {
namespace {

enum Tag { kForward, kBackward };

/// Runs of pieces, one for each stage, whose costliest costs as little as can be.
std::vector<Range> balance(std::span<const Piece> pieces, int stages) {
  const int64_t count = std::ssize(pieces);
  std::vector<double> before(count + 1);
  for (int64_t index = 0; index < count; ++index)
    before[index + 1] = before[index] + pieces[index].cost;
  // With the stages so far on the first n pieces: the highest cost, and where each stage starts.
  std::vector<double> highest = before;
  std::vector<std::vector<int64_t>> starts(stages, std::vector<int64_t>(count + 1));
  for (int stage = 1; stage < stages; ++stage) {
    for (int64_t end = count; end > stage; --end) {
      const auto cost_from = [&](int64_t start) {
        return std::max(highest[start], before[end] - before[start]);
      };
      int64_t& best = starts[stage][end] = stage;
      for (int64_t start = stage + 1; start < end; ++start) {
        if (cost_from(start) < cost_from(best)) best = start;
      }
      highest[end] = cost_from(best);
    }
  }
  std::vector<Range> runs(stages);
  for (int64_t stage = stages - 1, end = count; stage >= 0; end = runs[stage--].begin)
    runs[stage] = {starts[stage][end], end};
  return runs;
}

/// Where the tensors of some pieces lie in the flat arrays, with neighbours joined.
std::vector<Range> ranges_of(const Learner& learner, std::span<const Piece> pieces) {
  std::vector<Range> each;
  for (const Piece& piece : pieces) {
    for (const int index : piece.slots) {
      const TensorSlot& slot = learner.slots()[index];
      each.push_back(
          {static_cast<int64_t>(slot.offset), static_cast<int64_t>(slot.offset + slot.size)});
    }
  }
  std::ranges::sort(each, {}, &Range::begin);
  std::vector<Range> joined;
  for (const Range range : each) {
    if (joined.empty() || joined.back().end != range.begin) joined.push_back(range);
    joined.back().end = range.end;
  }
  return joined;
}

/// Those of `ranges`, or their parts, that an array of `size` values has.
std::vector<Range> within(std::span<const Range> ranges, int64_t size) {
  std::vector<Range> kept;
  for (const Range range : ranges) {
    if (range.begin < size) kept.push_back({range.begin, std::min(range.end, size)});
  }
  return kept;
}

class Pipeline final : public Strategy {
 public:
  explicit Pipeline(const Worker& worker)
      : worker_(worker),
        stage_(worker.peers.rank() % worker.stages),
        line_(worker.peers.split(worker.peers.rank() / worker.stages)),
        replicas_(worker.peers.split(stage_)),
        reducer_(*replicas_),
        total_(worker.learner.gradients().size()) {
    const std::vector<Piece> pieces = worker.learner.pieces();
    if (std::ssize(pieces) < worker.stages) {
      reject("--stages is {}, but this model can be cut into at most {}", worker.stages,
             std::max<size_t>(pieces.size(), 1));
    }
    const std::vector<Range> runs = balance(pieces, worker.stages);
    for (const Range run : runs) {
      tensors_.push_back(
          ranges_of(worker.learner, std::span(pieces).subspan(run.begin, run.size())));
      first_layers_.push_back(pieces[run.begin].name);
    }
    trained_ = within(tensors_[stage_], std::ssize(total_));
    // A micro-batch stays with a stage until it has been through all the later ones and back.
    for (int held = stage_; held < worker.stages; ++held)
      seats_.push_back(worker.learner.make_stage(runs[stage_]));
  }

  std::string describe() const override {
    return fmt::format("allreduce over pipelines of {} micro-batches, whose stages start at {}",
                       micro_batch_count(worker_.settings, worker_.stages),
                       fmt::join(first_layers_, ", "));
  }

  void train(std::span<const Step> steps, std::span<Tally> tallies) override {
    for (size_t index = 0; index < steps.size(); ++index) {
      tallies[index] += flow(steps[index].batch);
      update(steps[index].update);
    }
  }

  /// Each stage gives the others its weights and their optimizer state. A checkpoint is then one
  /// worker's, and resumes with any count of stages.
  void settle() override {
    for (const std::span<float> array :
         {worker_.learner.weights(), worker_.optimizer.state(0), worker_.optimizer.state(1)}) {
      for (int stage = 0; stage < worker_.stages; ++stage) {
        for (const Range range : within(tensors_[stage], std::ssize(array))) {
          line_->broadcast(std::as_writable_bytes(array.subspan(range.begin, range.size())), stage);
        }
      }
    }
  }

 private:
  Tally flow(const Batch& batch) {
    const int64_t count = parts_in(batch, micro_batch_count(worker_.settings, worker_.stages),
                                   worker_.smallest_batch);
    const int64_t lead = std::ssize(seats_) - 1;
    const auto own = [&](int64_t micro) {
      return part_of(part_of(batch, micro, count), replicas_->rank(), replicas_->size());
    };
    Tally tally;
    for (int64_t next = 0; next < count + lead; ++next) {
      if (next < count) tally += forward(*seats_[next % std::ssize(seats_)], own(next));
      if (next >= lead) backward(*seats_[(next - lead) % std::ssize(seats_)], own(next - lead));
    }
    return tally;
  }

  Tally forward(Stage& seat, const Batch& batch) {
    const int64_t samples = std::ssize(batch.rows);
    take(stage_ - 1, kForward, seat.values(Stage::End::kInput, samples));
    const Tally tally = seat.forward(batch, &reducer_);
    give(stage_ + 1, kForward, seat.values(Stage::End::kOutput, samples));
    return tally;
  }

  void backward(Stage& seat, const Batch& batch) {
    const int64_t samples = std::ssize(batch.rows);
    take(stage_ + 1, kBackward, seat.gradients(Stage::End::kOutput, samples));
    seat.backward(batch, &reducer_);
    give(stage_ - 1, kBackward, seat.gradients(Stage::End::kInput, samples));
    const std::span<const float> gradients = worker_.learner.gradients();
    for (const Range range : trained_) {
      for (int64_t i = range.begin; i < range.end; ++i) total_[i] += gradients[i];
    }
  }

  void take(int stage, Tag tag, std::span<float> values) {
    if (!values.empty()) receive_values(*line_, stage, tag, values);
  }

  void give(int stage, Tag tag, std::span<const float> values) {
    if (!values.empty()) line_->send(stage, tag, make_message(values));
  }

  void update(Update rule) {
    for (const Range range : trained_)
      replicas_->sum(std::span(total_).subspan(range.begin, range.size()));
    if (rule.clip_norm > 0) {
      double squares = 0;
      for (const Range range : trained_) squares += sum_of_squares(rule, total_, range);
      line_->sum(std::span(&squares, 1));
      rule = clipped(rule, squares);
    }
    for (const Range range : trained_) {
      apply_update(rule, worker_.learner.weights(), total_, range);
      std::fill_n(&total_[range.begin], range.size(), 0);
    }
  }

  Worker worker_;
  int stage_;
  /// The stages of this pipeline, and this stage of every pipeline.
  std::unique_ptr<Communicator> line_;
  std::unique_ptr<Communicator> replicas_;
  StatisticsReducer reducer_;
  /// Of each stage.
  std::vector<std::vector<Range>> tensors_;
  std::vector<std::string> first_layers_;
  /// This stage's trainable tensors.
  std::vector<Range> trained_;
  /// One for each micro-batch that can be here at once.
  std::vector<std::unique_ptr<Stage>> seats_;
  /// The gradients of the micro-batches so far.
  std::vector<float> total_;
};

}  // namespace

std::unique_ptr<Strategy> make_pipeline(const Worker& worker) {
  return std::make_unique<Pipeline>(worker);
}

}  // namespace paceline
