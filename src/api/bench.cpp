#include "paceline/bench.h"

#include <algorithm>
#include <limits>

#include "api/engine.h"
#include "api/runtime.h"
#include "base/error.h"
#include "base/machine.h"
#include "base/stopwatch.h"
#include "graph/initialise.h"
#include "model/inference.h"
#include "train/divergence.h"
#include "train/stepper.h"

namespace paceline {
namespace {

/// Part of an endless run.
struct Stretch {
  int64_t steps = 0;
  Tally tally;
  double seconds = 0;
};

/// Trains on and on, a stretch at a time.
class Treadmill {
 public:
  explicit Treadmill(Engine& engine)
      : learner_(dynamic_cast<ProfilingLearner&>(engine.learner())),
        job_(engine.job()),
        stepper_(job_) {}

  /// Whole chunks, and at least one, until `seconds` have passed.
  Stretch train(double seconds) {
    Stretch stretch;
    const Stopwatch stopwatch;
    do {
      const std::span<const Step> steps = stepper_.next(position_);
      const std::vector<Tally> tallies = job_.learner.train(steps);
      require_finite_loss(job_, tallies, position_.step);
      stretch.steps += std::ssize(steps);
      stretch.tally += total_of(tallies);
      stretch.seconds = stopwatch.seconds();
    } while (job_.anywhere(stretch.seconds < seconds));
    require_finite_weights(job_, position_.step);
    return stretch;
  }

  /// The same, and returns each op's mean over the steps.
  std::vector<OpProfile> profile(double seconds) {
    std::vector<OpProfile> sums;
    const int64_t first_step = position_.step;
    const Stopwatch stopwatch;
    do {
      const std::vector<OpProfile> chunk = learner_.profile(stepper_.next(position_));
      sums.resize(chunk.size());
      for (size_t op = 0; op < chunk.size(); ++op) {
        sums[op] = {chunk[op].name, sums[op].seconds + chunk[op].seconds,
                    sums[op].flops + chunk[op].flops, chunk[op].precision};
      }
    } while (stopwatch.seconds() < seconds);
    require_finite_weights(job_, position_.step);
    const auto steps = static_cast<double>(position_.step - first_step);
    for (OpProfile& op : sums) {
      op.seconds /= steps;
      op.flops /= steps;
    }
    return sums;
  }

 private:
  ProfilingLearner& learner_;
  Job job_;
  Stepper stepper_;
  Position position_;
};

std::vector<OpSpeed> op_speeds(const std::vector<OpProfile>& ops, const BenchResult& peaks) {
  double step_seconds = 0;
  for (const OpProfile& op : ops) step_seconds += op.seconds;
  std::vector<OpSpeed> speeds;
  for (const OpProfile& op : ops) {
    const double gflops = op.seconds > 0 ? op.flops / op.seconds / 1e9 : 0;
    const double peak_gflops =
        op.precision == Precision::kBf16 ? peaks.peak_bf16_gflops : peaks.peak_gflops;
    speeds.push_back(
        {op.name, op.seconds, op.seconds / step_seconds, gflops, gflops / peak_gflops});
  }
  return speeds;
}

BenchResult bench_as_worker(const Setup& setup, const BenchOptions& options, Communicator& peers) {
  constexpr double kProfileSeconds = 0.25;
  const Backend& backend = setup.placement.backend;
  Engine engine(setup, peers);
  Treadmill treadmill(engine);
  const Stretch warmup =
      options.warmup_seconds > 0 ? treadmill.train(options.warmup_seconds) : Stretch{};
  const Stretch timed = treadmill.train(options.seconds);
  BenchResult result{.samples_per_second = static_cast<double>(timed.tally.samples) / timed.seconds,
                     .steps = timed.steps,
                     .samples = timed.tally.samples,
                     .seconds = timed.seconds,
                     .loss = timed.tally.mean_loss(),
                     .warmup_steps = warmup.steps,
                     .batch_size = setup.pace.largest_batch,
                     .threads = setup.placement.threads,
                     .threads_used = setup.plan.threads,
                     .simd = cpu::vector_target(),
                     .parallel = engine.parallel_report(options.compute.workers),
                     .device = backend.name()};
  if (result.parallel) return result;
  const auto ops = treadmill.profile(std::min(options.seconds, kProfileSeconds));
  result.peak_gflops = backend.measure_peak_flops(result.threads, Precision::kFp32) / 1e9;
  if (std::ranges::contains(ops, Precision::kBf16, &OpProfile::precision)) {
    result.peak_bf16_gflops = backend.measure_peak_flops(result.threads, Precision::kBf16) / 1e9;
  }
  result.ops = op_speeds(ops, result);
  return result;
}

void require_durations(const BenchOptions& options) {
  require_within("--warmup", options.warmup_seconds, 0, kMaxBenchSeconds, "seconds");
  require_within("--seconds", options.seconds, 0, kMaxBenchSeconds, "seconds");
}

/// Predicts all of `rows` again and again, `count` at a time.
double seconds_per_sample(Learner& learner, const Setup& setup, size_t count, double seconds) {
  const std::span<const uint32_t> rows = setup.splits.holdout.train_rows;
  const Stopwatch stopwatch;
  size_t samples = 0;
  do {
    const size_t first = samples % rows.size();
    const auto part = rows.subspan(first, std::min(count, rows.size() - first));
    predict(learner, setup.splits.train, part, setup.network.head());
    samples += part.size();
  } while (stopwatch.seconds() < seconds);
  return stopwatch.seconds() / static_cast<double>(samples);
}

PredictionSpeed time_prediction(const RecipeSource& source, const BenchOptions& options) {
  constexpr size_t kManySamples = 4096;
  require_durations(options);
  const Workplace workplace(options.compute);
  if (workplace.placement().workers > 1) reject("--predict measures one worker only");
  const Setup setup(read_recipe(source).settings, workplace.placement());
  const Backend& backend = setup.placement.backend;
  const cpu::Options inference{.threads = setup.placement.threads};
  require_memory(inference_bytes(setup.network, backend.summarise_plan(setup.network, inference)),
                 "predicting with this model");
  const auto learner = backend.make_learner(setup.network, setup.preprocessing, inference);
  learner->pack(initial_weights(setup.network, setup.settings.seed), learner->weights());
  const auto measure = [&](size_t count) {
    seconds_per_sample(*learner, setup, count, options.warmup_seconds);
    return seconds_per_sample(*learner, setup, count, options.seconds);
  };
  return {1 / measure(kManySamples), measure(1), inference.threads, cpu::vector_target(),
          backend.name()};
}

BenchResult bench_recipe(const RecipeSource& source, const BenchOptions& options) {
  require_durations(options);
  const Workplace workplace(options.compute);
  Settings settings = read_recipe(source).settings;
  settings.schedule = {};
  settings.train.batch_size = settings.train.batch_size.at(0);
  settings.train.steps = std::numeric_limits<int64_t>::max();
  const Setup setup(settings, workplace.placement());
  setup.require_memory_to_train();
  return workplace.run([&](Communicator& peers) { return bench_as_worker(setup, options, peers); });
}

}  // namespace

BenchResult bench(const RecipeSource& recipe, const BenchOptions& options) {
  return explain_bad_alloc("benchmarking", [&] { return bench_recipe(recipe, options); });
}

PredictionSpeed bench_prediction(const RecipeSource& recipe, const BenchOptions& options) {
  return explain_bad_alloc("benchmarking", [&] { return time_prediction(recipe, options); });
}

}  // namespace paceline
