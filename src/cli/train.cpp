#include "paceline/train.h"

#include <fmt/core.h>

#include <cmath>

#include "base/duration.h"
#include "base/error.h"
#include "cli/json.h"
#include "cli/signals.h"
#include "cli/text.h"
#include "cli/verb.h"

namespace paceline::cli {
namespace {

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
    text += "\n" + confusion_text(last_scored->confusion, result.classes);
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

Output run(const Arguments& arguments) {
  exit_on_stop_signals();
  const TrainResult result =
      train(arguments.recipe(), {.out = arguments.out,
                                 .init = arguments.init,
                                 .resume = arguments.resume,
                                 .time_limit_seconds = time_limit_of(arguments.time_limit),
                                 .compute = arguments.compute(),
                                 .show_progress = !arguments.quiet,
                                 .on_start = defer_stop_signals,
                                 .should_stop = stop_requested});
  return {arguments.json ? train_json(result) : train_text(result),
          is_finished(result.stop_reason) ? 0 : kStopped};
}

}  // namespace

Verb train_verb() {
  const Options own{
      {"--out", "DIR", "The run folder (default: runs/NAME-N)", &Arguments::out},
      {"--init", "WEIGHTS", "Start from a model, a run folder or PyTorch's safetensors file",
       &Arguments::init},
      {"--resume", "", "Go on from the last checkpoint in --out, or start if it has none",
       &Arguments::resume},
      {"--time-limit", "TIME", "Save a checkpoint and exit with 75 after this long, such as 30min",
       &Arguments::time_limit}};
  return {"train",
          "Train a recipe and save the model",
          {recipe_argument(), recipe_flags(), own, compute_flags(), output_flags()},
          run};
}

}  // namespace paceline::cli
