#include "paceline/bench.h"

#include <fmt/core.h>

#include <cmath>

#include "cli/json.h"
#include "cli/text.h"
#include "cli/verb.h"

namespace paceline::cli {
namespace {

std::string bench_text(const BenchResult& result) {
  const std::vector<Row> summary{
      {"measured",
       fmt::format("steps {}, batch size {}, {:.2f} s, loss {:.4g}", grouped(result.steps),
                   result.batch_size, result.seconds, result.loss)},
      {"warm-up", "steps " + grouped(result.warmup_steps)},
      {"machine", fmt::format("{}, threads {} of {}, peak {:.0f} GFLOP/s", result.simd,
                              result.threads_used, result.threads, result.peak_gflops)}};
  std::vector<Row> ops{{"op", "us/step", "of step", "GFLOP/s", "of peak"}};
  for (const OpSpeed& op : result.ops) {
    Row row{op.name, fmt::format("{:.1f}", op.seconds_per_step * 1e6), percent(op.step_share, 1)};
    if (op.gflops > 0) {
      row.insert(row.end(), {fmt::format("{:.1f}", op.gflops), percent(op.peak_share, 1)});
    }
    ops.push_back(row);
  }
  return fmt::format("{} samples/s\n{}\n{}", grouped(std::llround(result.samples_per_second)),
                     table(summary, "<<"), table(ops, "<"));
}

Output run(const Arguments& arguments) {
  const BenchResult result =
      bench(arguments.recipe(), {arguments.warmup, arguments.seconds, arguments.compute()});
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
       &Arguments::seconds}};
  return {"bench",
          "Measure how fast a recipe trains, and where the time goes",
          {recipe_argument(), recipe_flags(), own, compute_flags(), output_flags()},
          run};
}

}  // namespace paceline::cli
