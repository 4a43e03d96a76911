// Each worker takes a part of every batch, and all apply the sum of their gradients.

#include <algorithm>
#include <utility>

#include "base/buffer.h"
#include "parallel/one_bit.h"
#include "parallel/strategy.h"

namespace paceline {
namespace {

/// Sums large buckets while the backward pass goes on, and the rest in as few calls as can be.
class OverlappingReducer final : public StatisticsReducer {
 public:
  OverlappingReducer(Communicator& peers, std::span<float> gradients)
      : StatisticsReducer(peers), peers_(peers), gradients_(gradients) {}

  void ready(std::span<float> bucket) override {
    // Below this, a call's own cost is more than overlapping saves.
    constexpr size_t kLargeBucket = 128 << 10;
    announced_ += bucket.size();
    if (bucket.size() < kLargeBucket || announced_ == gradients_.size()) return;
    started_.push_back(bucket);
    peers_.start_sum(bucket);
  }

  void finish() {
    std::ranges::sort(started_, {}, &std::span<float>::data);
    started_.push_back(gradients_.last(0));
    float* next = gradients_.data();
    for (const std::span<float> bucket : started_) {
      if (next < bucket.data()) peers_.sum(std::span(next, bucket.data()));
      next = bucket.data() + bucket.size();
    }
    peers_.finish_sums();
  }

 private:
  Communicator& peers_;
  std::span<float> gradients_;
  size_t announced_ = 0;
  std::vector<std::span<float>> started_;
};

class AllReduce final : public Strategy {
 public:
  explicit AllReduce(const Worker& worker)
      : worker_(worker),
        gradients_(worker.learner.gradients()),
        late_(worker.settings.staleness > 0 ? gradients_.size() : 0) {
    if (worker.settings.one_bit && worker.peers.size() > 1)
      one_bit_.emplace(worker.peers, worker.learner);
  }

  std::string describe() const override {
    if (worker_.learner.trains_jointly()) return "allreduce between the cards";
    if (one_bit_) return "allreduce with 1-bit gradients";
    return worker_.settings.staleness > 0 ? "allreduce, a step late" : "allreduce";
  }

  void train(std::span<const Step> steps, std::span<Tally> tallies) override {
    if (worker_.learner.trains_jointly()) return train_jointly(steps, tallies);
    for (size_t index = 0; index < steps.size(); ++index) {
      const Step& step = steps[index];
      const Batch own = own_part(step.batch);
      if (worker_.settings.staleness > 0) {
        tallies[index] += step_late(own, step);
      } else {
        tallies[index] += one_bit_ && is_warm(step.facts) ? sum_bits(own) : sum_exactly(own);
        worker_.learner.apply(step.update);
      }
    }
    worker_.peers.finish_sums();
  }

  std::vector<StateArray> state() override {
    if (one_bit_) return one_bit_->state();
    return {{"late", late_.span()}};
  }

  std::span<int64_t> counters() override { return {&late_samples_, 1}; }

 private:
  Batch own_part(const Batch& batch) const {
    return part_of(batch, worker_.peers.rank(), worker_.peers.size());
  }

  void train_jointly(std::span<const Step> steps, std::span<Tally> tallies) {
    std::vector<Step> own(steps.begin(), steps.end());
    for (Step& step : own) step.batch = own_part(step.batch);
    std::ranges::copy(worker_.learner.train(own), tallies.begin());
  }

  bool is_warm(const StepFacts& facts) const {
    const Interval& start = worker_.settings.warm_start;
    return static_cast<double>(start.unit == Interval::Unit::kEpochs ? facts.epoch : facts.step) >=
           start.count;
  }

  Tally local_gradient(const Batch& own) {
    StatisticsReducer reducer(worker_.peers);
    return worker_.learner.gradient(own, &reducer);
  }

  Tally sum_exactly(const Batch& own) {
    OverlappingReducer reducer(worker_.peers, gradients_);
    const Tally tally = worker_.learner.gradient(own, &reducer);
    reducer.finish();
    return tally;
  }

  Tally sum_bits(const Batch& own) {
    const Tally tally = local_gradient(own);
    one_bit_->sum(gradients_);
    return tally;
  }

  /// A step's gradients travel during the next, at whose end they are applied.
  Tally step_late(const Batch& own, const Step& step) {
    const Tally tally = local_gradient(own);
    worker_.peers.finish_sums();
    std::ranges::swap_ranges(gradients_, late_.span());
    worker_.peers.start_sum(late_.span());
    StepFacts facts = step.facts;
    std::swap(facts.samples, late_samples_);
    if (facts.step-- > 0) worker_.learner.apply(worker_.optimizer.update(facts));
    return tally;
  }

  Worker worker_;
  std::span<float> gradients_;
  Buffer<float> late_;
  /// Of the batch of those gradients, which a rate per sample depends on.
  int64_t late_samples_ = 0;
  std::optional<OneBitSum> one_bit_;
};

}  // namespace

std::unique_ptr<Strategy> make_allreduce(const Worker& worker) {
  return std::make_unique<AllReduce>(worker);
}

}  // namespace paceline
