// Block momentum (Chen and Huo, 2016), as CNTK has it: workers train alone for a block of steps,
// and their mean move then drives a momentum of its own.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "parallel/strategy.h"

namespace paceline {
namespace {

/// CNTK's 1 - 1 / workers multiplies the rate by their count, which makes up for its batch growing
/// with them. Here the batch stays, so the default stops at that of four workers.
constexpr double kMostDefaultMomentum = 0.75;

class BlockMomentum final : public Strategy {
 public:
  explicit BlockMomentum(const Worker& worker)
      : worker_(worker),
        momentum_(static_cast<float>(worker.settings.block_momentum.value_or(
            std::min(1 - 1.0 / worker.peers.size(), kMostDefaultMomentum)))),
        start_(worker.trainable().begin(), worker.trainable().end()),
        velocity_(start_.size()) {}

  std::string describe() const override {
    return fmt::format("block_momentum, a round every {} steps, momentum {:.3g}",
                       worker_.settings.period, momentum_);
  }

  void train(std::span<const Step> steps, std::span<Tally> tallies) override {
    train_in_rounds(worker_, steps, tallies, [&](const RoundPart& done) {
      block_samples_[kOwn] += done.own_samples;
      for (const Step& step : done.steps) block_samples_[kAll] += step.batch.global_size;
      if (done.ends_round) end_block(done.steps.back().update);
    });
  }

  void settle() override { average(worker_.peers, worker_.learner.weights()); }
  bool drifts() const override { return true; }

  std::vector<StateArray> state() override {
    std::vector<StateArray> arrays = own_optimizer_state(worker_);
    arrays.push_back({"start", start_});
    arrays.push_back({"velocity", velocity_});
    return arrays;
  }

  std::span<int64_t> counters() override { return block_samples_; }

 private:
  enum Counter { kOwn, kAll };

  void end_block(const Update& update) {
    const FlushedDenormals flushed;
    const ParallelSettings& settings = worker_.settings;
    const std::span<float> weights = worker_.trainable();
    // Each worker counts by its samples, so one that had none does not hold the others back.
    const auto share =
        static_cast<float>(settings.block_rate * static_cast<double>(block_samples_[kOwn]) /
                           static_cast<double>(block_samples_[kAll]));
    for (size_t i = 0; i < weights.size(); ++i) weights[i] = share * (start_[i] - weights[i]);
    worker_.peers.sum(weights);
    const float reach = settings.block_nesterov ? 1 + momentum_ : 1;
    for (size_t i = 0; i < weights.size(); ++i) {
      velocity_[i] = momentum_ * velocity_[i] + weights[i];
      weights[i] = start_[i] -= reach * velocity_[i];
    }
    if (settings.reset_momentum && update.type == OptimizerType::kSgd)
      std::ranges::fill(worker_.optimizer.state(0), 0);
    block_samples_ = {};
  }

  Worker worker_;
  float momentum_;
  /// The weights with which every worker began this block.
  std::vector<float> start_;
  std::vector<float> velocity_;
  std::array<int64_t, 2> block_samples_{};
};

}  // namespace

std::unique_ptr<Strategy> make_block_momentum(const Worker& worker) {
  return std::make_unique<BlockMomentum>(worker);
}

}  // namespace paceline
