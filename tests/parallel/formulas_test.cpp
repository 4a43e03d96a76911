// Runs each strategy on a learner whose gradients are known, against its formula in plain doubles.

#include <gmock/gmock.h>

#include <array>
#include <deque>
#include <functional>
#include <numeric>

#include "comm/simulation.h"
#include "parallel/ensemble.h"
#include "support/input_error.h"

namespace paceline {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using Values = std::vector<double>;

constexpr int kWeights = 6;
constexpr int kSteps = 12;
constexpr double kRate = 0.25;

double target_of(uint32_t row, int weight) {
  return static_cast<double>((row * 7 + weight * weight * 3) % 11) - 5;
}

/// Each sample pulls every weight towards a target of its own. The 2x3 weights lie after a gap.
class SpringLearner : public Learner {
 public:
  const std::vector<TensorSlot>& slots() const override { return slots_; }
  std::span<float> weights() override { return weights_; }
  std::span<float> gradients() override { return gradients_; }

  Tally gradient(const Batch& batch, Reducer* reducer) override {
    for (int i = 0; i < kWeights; ++i) {
      double sum = 0;
      for (const uint32_t row : batch.rows) sum += weights_[kGap + i] - target_of(row, i);
      gradients_[kGap + i] = static_cast<float>(sum / static_cast<double>(batch.global_size));
    }
    if (reducer != nullptr) reducer->ready({gradients_});
    return {.samples = std::ssize(batch.rows)};
  }

  void infer(const Dataset& /*data*/, std::span<const uint32_t> rows,
             std::span<float> logits) override {
    std::ranges::copy(rows, logits.begin());
  }

  static constexpr int kGap = 2;

 private:
  std::vector<TensorSlot> slots_{{"0.weight", {2, 3}, kGap, kWeights}};
  std::vector<float> weights_ = std::vector<float>(kGap + kWeights);
  std::vector<float> gradients_ = weights_;
};

class Formulas : public ::testing::Test {
 protected:
  Formulas() { std::iota(rows_.begin(), rows_.end(), 0); }

  /// The model after each call of `chunk` steps.
  std::vector<Values> train(int chunk = 1) {
    std::vector<Values> models;
    simulate_workers(workers_, {}, [&](Communicator& peers) {
      SpringLearner learner;
      const Optimizer optimizer({.learning_rate = kRate, .momentum = momentum_},
                                learner.gradients().size());
      Ensemble ensemble({settings_, peers, learner, optimizer});
      std::vector<Step> steps;
      for (int step = 0; step < kSteps; ++step) {
        const StepFacts facts{.step = step, .samples = batch_size_};
        steps.push_back({{.rows = std::span(rows_).subspan(step * batch_size_, batch_size_),
                          .global_size = batch_size_},
                         optimizer.update(facts),
                         facts});
        if (std::ssize(steps) < chunk) continue;
        EXPECT_EQ(total_of(ensemble.train(std::exchange(steps, {}))).samples, chunk * batch_size_);
        const std::span<float> weights = ensemble.weights();
        EXPECT_THAT(weights.first(SpringLearner::kGap), ElementsAre(0, 0));
        if (peers.rank() == 0)
          models.emplace_back(weights.begin() + SpringLearner::kGap, weights.end());
      }
      if (peers.rank() == 0) staleness_ = ensemble.strategy().staleness();
    });
    return models;
  }

  int samples_of(int worker) const {
    return static_cast<int>(share_of(batch_size_, worker, workers_).size());
  }

  /// The mean over one worker's part of a step.
  Values gradient(const Values& weights, int step, int worker) const {
    const Range part = share_of(batch_size_, worker, workers_);
    Values mean(kWeights);
    for (int64_t row = step * batch_size_ + part.begin; row < step * batch_size_ + part.end;
         ++row) {
      for (int i = 0; i < kWeights; ++i)
        mean[i] += (weights[i] - target_of(row, i)) / static_cast<double>(part.size());
    }
    return mean;
  }

  Values whole_gradient(const Values& weights, int step) const {
    Values mean(kWeights);
    for (int worker = 0; worker < workers_; ++worker)
      add(mean, 1.0 * samples_of(worker) / batch_size_, gradient(weights, step, worker));
    return mean;
  }

  static void add(Values& to, double factor, const Values& values) {
    for (size_t i = 0; i < to.size(); ++i) to[i] += factor * values[i];
  }

  Values mean_of(const std::vector<Values>& each) const {
    Values mean(kWeights);
    for (const Values& values : each) add(mean, 1.0 / workers_, values);
    return mean;
  }

  /// `next(step)` makes a step by the formula, and gives the model.
  void expect_each_step(const std::function<Values(int)>& next) {
    const std::vector<Values> models = train();
    ASSERT_EQ(models.size(), kSteps);
    for (int step = 0; step < kSteps; ++step)
      ASSERT_THAT(models[step], Pointwise(DoubleNear(2e-5), next(step))) << "step " << step;
    EXPECT_EQ(train(kSteps).back(), models.back()) << "looking at the model changed it";
  }

  void expect_plain_sgd() {
    Values weights(kWeights);
    expect_each_step([&](int step) {
      add(weights, -kRate, whole_gradient(weights, step));
      return weights;
    });
  }

  /// Workers of equal speed come back in turn, and each then gets the newest weights that are out.
  Values server_model(int quota, int updates_per_broadcast) const {
    struct Pending {
      Values gradient;
      int version;
    };
    Values weights(kWeights);
    Values published = weights;
    Values pool(kWeights);
    int updates = 0;
    int next = 0;
    std::deque<Pending> pending;
    const auto assign = [&] {
      if (next == kSteps * workers_) return;
      pending.push_back({gradient(published, next / workers_, next % workers_),
                         updates / updates_per_broadcast * updates_per_broadcast});
      ++next;
    };
    for (int worker = 0; worker < workers_; ++worker) assign();
    for (int pooled = 1; !pending.empty(); ++pooled, pending.pop_front(), assign()) {
      const int staleness = settings_.scale_by_staleness ? updates - pending.front().version : 0;
      add(pool, kRate / std::max(staleness, 1) / quota, pending.front().gradient);
      if (pooled % quota != 0) continue;
      add(weights, -1, std::exchange(pool, Values(kWeights)));
      if (++updates % updates_per_broadcast == 0) published = weights;
    }
    return weights;
  }

  ParallelSettings settings_;
  int workers_ = 4;
  int batch_size_ = 10;
  double momentum_ = 0;
  std::array<uint32_t, 200> rows_{};
  std::optional<Staleness> staleness_;
};

TEST_F(Formulas, AllReduceIsPlainSgdEvenWithIdleWorkers) {
  expect_plain_sgd();
  batch_size_ = 3;
  expect_plain_sgd();
}

TEST_F(Formulas, StaleAllReduceAppliesEachGradientAStepLate) {
  settings_.staleness = 1;
  Values weights(kWeights);
  Values late(kWeights);
  expect_each_step([&](int step) {
    add(weights, -kRate, std::exchange(late, whole_gradient(weights, step)));
    return weights;
  });
}

/// CNTK's: in each column of three, a value becomes the mean of those on its side of zero.
Values quantise(Values values, Values& residual) {
  for (int i = 0; i < kWeights; ++i) values[i] += residual[i];
  Values sent(kWeights);
  for (int i = 0; i < kWeights; ++i) {
    int alike = 0;
    for (int j = i / 3 * 3; j < i / 3 * 3 + 3; ++j) {
      if ((values[j] >= 0) != (values[i] >= 0)) continue;
      sent[i] += values[j];
      ++alike;
    }
    sent[i] /= alike;
    residual[i] = values[i] - sent[i];
  }
  return sent;
}

TEST_F(Formulas, OneBitFeedsBothErrorsBackAfterItsWarmStart) {
  settings_.one_bit = true;
  settings_.warm_start = {Interval::Unit::kSteps, 2};
  Values weights(kWeights);
  std::vector<Values> residuals(workers_ + 1, weights);
  expect_each_step([&](int step) {
    Values sum(kWeights);
    for (int worker = 0; worker < workers_; ++worker) {
      Values own(kWeights);
      add(own, 1.0 * samples_of(worker) / batch_size_, gradient(weights, step, worker));
      add(sum, 1, step < 2 ? own : quantise(own, residuals[worker]));
    }
    add(weights, -kRate, step < 2 ? sum : quantise(sum, residuals.back()));
    return weights;
  });
}

TEST_F(Formulas, ElasticPullsWorkersAndCentreTogether) {
  settings_ = {.strategy = StrategyType::kElastic, .period = 3};
  Values centre(kWeights);
  std::vector<Values> own(workers_, centre);
  expect_each_step([&](int step) {
    const Values old_centre = centre;
    for (int worker = 0; worker < workers_; ++worker) {
      add(own[worker], -kRate, gradient(own[worker], step, worker));
      if (step % 3 != 2) continue;
      Values distance = own[worker];
      add(distance, -1, old_centre);
      add(own[worker], -0.2, distance);
      add(centre, 0.2, distance);
    }
    return mean_of(own);
  });
}

TEST_F(Formulas, ElasticRefusesAnAlphaThatMakesTheCentreSwing) {
  settings_ = {.strategy = StrategyType::kElastic, .alpha = 0.6};
  EXPECT_THAT(testing::input_error_of([&] { train(); }), HasSubstr("below 0.4"));
}

TEST_F(Formulas, BlockMomentumIsCntksWithAndWithoutItsLookAhead) {
  batch_size_ = 8;
  momentum_ = 0.5;
  for (const bool nesterov : {false, true}) {
    settings_ = {.strategy = StrategyType::kBlockMomentum,
                 .period = 3,
                 .block_rate = 0.5,
                 .block_nesterov = nesterov};
    const double eta = 1 - 1.0 / workers_;
    Values start(kWeights);
    Values smoothed = start;
    std::vector<Values> own(workers_, start);
    std::vector<Values> velocity = own;
    expect_each_step([&](int step) {
      for (int worker = 0; worker < workers_; ++worker) {
        add(velocity[worker], momentum_ - 1, Values(velocity[worker]));
        add(velocity[worker], 1, gradient(own[worker], step, worker));
        add(own[worker], -kRate, velocity[worker]);
      }
      if (step % 3 != 2) return mean_of(own);
      add(smoothed, eta - 1, Values(smoothed));
      for (const Values& weights : own) {
        add(smoothed, (1 - eta) * 0.5, start);
        add(smoothed, -(1 - eta) * 0.5, weights);
      }
      add(start, nesterov ? -1 - eta : -1, smoothed);
      own.assign(workers_, start);
      velocity.assign(workers_, Values(kWeights));
      return start;
    });
  }
}

TEST_F(Formulas, BlocksOfOneStepWithoutMomentumAreAllReduce) {
  settings_ = {.strategy = StrategyType::kBlockMomentum, .period = 1, .block_momentum = 0};
  expect_plain_sgd();
}

TEST_F(Formulas, AHardServerIsPlainSgdInBothModes) {
  for (const ServerMode mode : {ServerMode::kSendReceive, ServerMode::kSendBroadcast}) {
    settings_ = {.strategy = StrategyType::kParameterServer, .sync = Sync::kHard, .mode = mode};
    expect_plain_sgd();
    EXPECT_THAT(staleness_.value().histogram, ElementsAre(kSteps * workers_));
  }
}

TEST_F(Formulas, SoftAndAsynchronousServersDivideTheRateByStaleness) {
  batch_size_ = 8;
  settings_.strategy = StrategyType::kParameterServer;
  for (const int updates : {1, 2, 4}) {
    settings_.updates_per_step = updates;
    EXPECT_THAT(train(kSteps).back(),
                Pointwise(DoubleNear(2e-5), server_model(workers_ / updates, 1)))
        << updates;
  }
  settings_ = {.strategy = StrategyType::kParameterServer,
               .sync = Sync::kAsync,
               .scale_by_staleness = false};
  EXPECT_THAT(train(kSteps).back(), Pointwise(DoubleNear(2e-5), server_model(1, 1)));
  EXPECT_THAT(staleness_.value().histogram, ElementsAre(1, 1, 1, 45));
}

TEST_F(Formulas, BroadcastWeightsAgeBetweenBroadcasts) {
  batch_size_ = 8;
  settings_ = {.strategy = StrategyType::kParameterServer,
               .sync = Sync::kAsync,
               .mode = ServerMode::kSendBroadcast,
               .broadcast_every = 2};
  EXPECT_THAT(train(kSteps).back(), Pointwise(DoubleNear(2e-5), server_model(1, 2 * workers_)));
}

TEST_F(Formulas, TheServerDropsWhatIsStalerThanItsBound) {
  settings_ = {
      .strategy = StrategyType::kParameterServer, .sync = Sync::kAsync, .max_staleness = 1};
  train(kSteps);
  const std::vector<int64_t>& histogram = staleness_.value().histogram;
  EXPECT_GT(staleness_->dropped, 0);
  EXPECT_EQ(staleness_->dropped,
            std::accumulate(histogram.begin() + 2, histogram.end(), int64_t{0}));
}

TEST(Ensemble, InfersEachRowOnceEvenWithFewerRowsThanWorkers) {
  for (const Rows& rows : {Rows{5, 6, 9}, Rows{1, 2, 3, 4, 5, 6, 7}}) {
    simulate_workers(4, {}, [&](Communicator& peers) {
      SpringLearner learner;
      const ParallelSettings settings;
      const Optimizer optimizer({}, 0);
      std::vector<float> logits(rows.size(), -1);
      Ensemble({settings, peers, learner, optimizer}).infer({}, rows, logits);
      EXPECT_THAT(logits, ::testing::ElementsAreArray(rows));
    });
  }
}

TEST(Ensemble, SaysWhichCountsMakeWholePipelines) {
  EXPECT_THAT(testing::input_error_of([] { require_whole_pipelines(4, 3); }),
              HasSubstr("Use 3 or 6 workers, or --stages 1 or 2 or 4"));
}

}  // namespace
}  // namespace paceline
