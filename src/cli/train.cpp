#include "paceline/train.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/duration.h"
#include "base/error.h"
#include "base/log.h"
#include "base/stopwatch.h"
#include "cli/json.h"
#include "cli/local_workers.h"
#include "cli/signals.h"
#include "cli/text.h"
#include "cli/verb.h"

namespace paceline::cli {
namespace {

constexpr int kDefaultRestarts = 3;

/// Empty for a run that went its whole length.
std::string stop_text(StopReason reason) {
  switch (reason) {
    case StopReason::kPatience:
      return "early, since validation showed no more gain";
    case StopReason::kRateFloor:
      return "early, since the rate fell below schedule.stop_below";
    case StopReason::kInterrupted:
      return "on request";
    case StopReason::kTimeLimit:
      return "at the time limit";
    case StopReason::kCallback:
    case StopReason::kEpochs:
    case StopReason::kSteps:
      break;
  }
  return "";
}

std::string train_text(const TrainResult& result) {
  std::vector<Row> rows{{"run folder", printable(result.run_dir.string())}};
  if (result.train_loss) {
    const double speed = static_cast<double>(result.samples) / result.train_seconds;
    rows.push_back({"training", fmt::format("loss {:.4g}, steps {}, {:.2f} s, {} samples/s",
                                            *result.train_loss, grouped(result.steps),
                                            result.train_seconds, grouped(std::llround(speed)))});
  } else {
    rows.push_back({"training", "no steps; the model has its starting weights"});
  }
  if (result.parallel) {
    for (const Row& row : parallel_rows(*result.parallel)) rows.push_back(row);
  }
  if (const std::string why = stop_text(result.stop_reason); !why.empty())
    rows.push_back({"stopped", why});
  if (!is_finished(result.stop_reason))
    rows.push_back({"to go on", "repeat the command with --resume, and this folder as --out"});
  if (result.validation) {
    rows.push_back(
        {"validation", fmt::format("{}, with the weights of step {}", scores(*result.validation),
                                   grouped(result.best_step))});
  }
  if (result.test) rows.push_back({"test", scores(*result.test)});
  std::string text = "Result\n" + table(rows, "<<");
  if (const auto& last_scored = result.test ? result.test : result.validation) {
    text += confusion_paragraph(*last_scored, result.classes);
  }
  return text;
}

std::optional<double> time_limit_of(const std::string& text) {
  if (text.empty()) return std::nullopt;
  const std::optional<Quantity> limit = parse_quantity(text);
  if (limit && limit->unit.empty()) return limit->number;
  if (limit && limit->seconds()) return limit->seconds();
  reject("--time-limit must be a time above zero, such as 90s, 30min or 1.5h, not {}", text);
}

/// Starts the workers again from their last checkpoint each time that one is lost.
int train_on_local_workers(Arguments arguments, const TrainOptions& options) {
  const int restarts = arguments.restarts.value_or(kDefaultRestarts);
  const Stopwatch stopwatch;
  for (int restart = 1;; ++restart) {
    if (const std::optional<int> status = run_workers(train_verb(), arguments)) return *status;
    if (restart > restarts) {
      fail(
          "a worker was lost, and the limit of {} restarts is reached; go on with --resume --out "
          "{}",
          restarts, arguments.out);
    }
    log::parallel.warn(fmt::format("a worker was lost; restart {} of {}, from the last checkpoint",
                                   restart, restarts));
    if (!options.time_limit_seconds) continue;
    arguments.time_limit =
        fmt::format("{}", std::max(*options.time_limit_seconds - stopwatch.seconds(), 1e-3));
  }
}

Output supervise(Arguments arguments, const TrainOptions& options) {
  mpi_launcher();  // Refuses a build without MPI before a folder is made.
  const bool existed = std::filesystem::exists(options.out);
  set_log_levels("error");  // The first worker will give the recipe's warnings.
  arguments.out = reserve_run_folder(arguments.recipe(), options);
  arguments.set_log_levels();
  arguments.resume = true;
  const int status = train_on_local_workers(arguments, options);
  if (!existed) release_run_folder(arguments.out);
  return {"", status};
}

Output run(const Arguments& arguments) {
  handle_stop_signals();
  const TrainOptions options{.out = arguments.out,
                             .init = arguments.init,
                             .new_last_layer = arguments.new_last_layer,
                             .resume = arguments.resume,
                             .time_limit_seconds = time_limit_of(arguments.time_limit),
                             .compute = arguments.compute(),
                             .show_progress = !arguments.quiet,
                             .on_start = defer_stop_signals,
                             .should_stop = stop_requested};
  if (arguments.restarts.value_or(0) < 0) reject("--restarts must not be negative");
  if (starts_workers(arguments)) return supervise(arguments, options);
  const TrainResult result = train(arguments.recipe(), options);
  return {arguments.json ? train_json(result) : train_text(result),
          is_finished(result.stop_reason) ? 0 : kStopped};
}

}  // namespace

Verb train_verb() {
  const Options own{
      {"--out", "DIR", "The run folder (default: runs/NAME-N)", &Arguments::out},
      {"--init", "WEIGHTS", "Start from a model, a run folder or PyTorch's safetensors file",
       &Arguments::init},
      {"--new-last-layer", "", "With --init: start the last layer afresh, for other classes",
       &Arguments::new_last_layer},
      {"--freeze", "", "With --init: train the last layer alone; short for --set train.freeze=true",
       &Arguments::freeze},
      {"--resume", "", "Go on from the last checkpoint in --out, or start if it has none",
       &Arguments::resume},
      {"--time-limit", "TIME", "Save a checkpoint and exit with 75 after this long, such as 30min",
       &Arguments::time_limit},
      {"--restarts", "N",
       fmt::format("With --workers: how often to go on after one is lost (default: {})",
                   kDefaultRestarts),
       &Arguments::restarts}};
  return {"train",
          "Train a recipe and save the model",
          {recipe_argument(), recipe_flags(), data_flags(), own, compute_flags(), worker_flags(),
           output_flags()},
          run};
}

}  // namespace paceline::cli
