// Elastic averaging (Zhang, Choromanska and LeCun, 2015), as distlearn's AllReduceEA has it:
// workers train alone, and now and then each is pulled towards a centre, which moves by the sum of
// the pulls.

#include "base/error.h"
#include "parallel/strategy.h"

namespace paceline {
namespace {

/// A round moves the centre by the workers' count times alpha of its distance from their mean.
constexpr double kDefaultCentreRate = 0.8;

class Elastic final : public Strategy {
 public:
  explicit Elastic(const Worker& worker)
      : worker_(worker),
        alpha_(static_cast<float>(
            worker.settings.alpha.value_or(kDefaultCentreRate / worker.peers.size()))),
        centre_(worker.trainable().begin(), worker.trainable().end()),
        pulls_(centre_.size()) {
    // That distance is multiplied by 1 - (workers + 1) * alpha.
    const double limit = 2.0 / (worker.peers.size() + 1);
    if (alpha_ >= limit) {
      reject(
          "parallel.alpha is {}, but with {} workers the centre swings ever wider unless it is "
          "below {:.3g}",
          alpha_, worker.peers.size(), limit);
    }
  }

  std::string describe() const override {
    return fmt::format("elastic, a round every {} steps, alpha {:.3g}", worker_.settings.period,
                       alpha_);
  }

  void train(std::span<const Step> steps, std::span<Tally> tallies) override {
    train_in_rounds(worker_, steps, tallies, [&](const RoundPart& done) {
      if (done.ends_round) pull();
    });
  }

  /// The workers' mean, which the centre follows, also has the steps since the last round.
  void settle() override { average(worker_.peers, worker_.learner.weights()); }
  bool drifts() const override { return true; }

  std::vector<StateArray> state() override {
    std::vector<StateArray> arrays = own_optimizer_state(worker_);
    arrays.push_back({"centre", centre_});
    return arrays;
  }

 private:
  void pull() {
    const FlushedDenormals flushed;
    const std::span<float> weights = worker_.trainable();
    for (size_t i = 0; i < weights.size(); ++i) {
      pulls_[i] = alpha_ * (weights[i] - centre_[i]);
      weights[i] -= pulls_[i];
    }
    worker_.peers.sum(pulls_);
    for (size_t i = 0; i < weights.size(); ++i) centre_[i] += pulls_[i];
  }

  Worker worker_;
  float alpha_;
  std::vector<float> centre_;
  std::vector<float> pulls_;
};

}  // namespace

std::unique_ptr<Strategy> make_elastic(const Worker& worker) {
  return std::make_unique<Elastic>(worker);
}

}  // namespace paceline
