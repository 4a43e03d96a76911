#include "paceline/bench.h"

#include <fmt/format.h>

#include <cmath>

#include "base/error.h"
#include "cli/json.h"
#include "cli/local_workers.h"
#include "cli/text.h"
#include "cli/verb.h"

namespace paceline::cli {
namespace {

/// A card goes by its name alone.
Row machine_row(const std::string& device, const std::string& simd, const std::string& threads) {
  return {"machine", device != "cpu" ? device : fmt::format("{}, threads {}", simd, threads)};
}

std::string speed_line(double samples_per_second) {
  return grouped(std::llround(samples_per_second)) + " samples/s\n";
}

std::string bench_text(const BenchResult& result) {
  std::vector<Row> summary{
      {"measured",
       fmt::format("steps {}, batch size {}, {:.2f} s, loss {:.4g}", grouped(result.steps),
                   result.batch_size, result.seconds, result.loss)},
      {"warm-up", "steps " + grouped(result.warmup_steps)},
      machine_row(result.device, result.simd,
                  fmt::format("{} of {}", result.threads_used, result.threads))};
  const std::string speed = speed_line(result.samples_per_second);
  if (result.parallel) {
    for (const Row& row : parallel_rows(*result.parallel)) summary.push_back(row);
    return speed + table(summary, "<<");
  }
  summary.back().back() += fmt::format(", peak {:.0f} GFLOP/s", result.peak_gflops);
  if (result.peak_bf16_gflops > 0) {
    summary.back().back() += fmt::format(", {:.0f} in bf16", result.peak_bf16_gflops);
  }
  std::vector<Row> ops{{"op", "us/step", "of step", "GFLOP/s", "of peak"}};
  for (const OpSpeed& op : result.ops) {
    Row row{op.name, fmt::format("{:.1f}", op.seconds_per_step * 1e6), percent(op.step_share, 1)};
    if (op.gflops > 0) {
      row.insert(row.end(), {fmt::format("{:.1f}", op.gflops), percent(op.peak_share, 1)});
    }
    ops.push_back(row);
  }
  return speed + table(summary, "<<") + "\n" + table(ops, "<");
}

std::string prediction_text(const PredictionSpeed& speed) {
  return speed_line(speed.samples_per_second) +
         table({{"one sample", fmt::format("{:.1f} us", speed.latency_seconds * 1e6)},
                machine_row(speed.device, speed.simd, std::to_string(speed.threads))},
               "<<");
}

Output run(const Arguments& arguments) {
  const BenchOptions options{arguments.warmup, arguments.seconds, arguments.compute()};
  if (arguments.predict) {
    if (starts_workers(arguments))
      reject("--predict measures one worker only; leave out --workers and --stages");
    const PredictionSpeed speed = bench_prediction(arguments.recipe(), options);
    return {arguments.json ? prediction_speed_json(speed) : prediction_text(speed)};
  }
  if (starts_workers(arguments)) {
    const std::optional<int> status = run_workers(bench_verb(), arguments);
    if (!status) fail("a worker was lost");
    return {"", *status};
  }
  const BenchResult result = bench(arguments.recipe(), options);
  return {arguments.json ? bench_json(result) : bench_text(result)};
}

}  // namespace

Verb bench_verb() {
  const BenchOptions defaults;
  const Options own{
      {"--warmup", "SECONDS",
       fmt::format("Train this long before measuring (default: {})", defaults.warmup_seconds),
       &Arguments::warmup},
      {"--seconds", "SECONDS", fmt::format("Measure this long (default: {})", defaults.seconds),
       &Arguments::seconds},
      {"--predict", "", "Measure prediction instead: of many samples, and of one",
       &Arguments::predict}};
  return {"bench",
          "Measure how fast a recipe trains, and where the time goes",
          {recipe_argument(), recipe_flags(), data_flags(), own, compute_flags(), worker_flags(),
           output_flags()},
          run};
}

}  // namespace paceline::cli
