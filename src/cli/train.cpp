#include "paceline/train.h"

#include <fmt/core.h>

#include <cmath>

#include "cli/json.h"
#include "cli/text.h"
#include "cli/verb.h"

namespace paceline::cli {
namespace {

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
  if (result.validation) {
    rows.push_back({"validation", fmt::format("{}, best at step {}", scores(*result.validation),
                                              grouped(result.best_step))});
  }
  if (result.test) rows.push_back({"test", scores(*result.test)});
  std::string text = "Result\n" + table(rows, "<<");
  if (const auto& last_scored = result.test ? result.test : result.validation) {
    text += "\n" + confusion_text(*last_scored, result.classes);
  }
  return text;
}

std::string run(const Arguments& arguments) {
  const TrainResult result = train(arguments.recipe(), {.out = arguments.out,
                                                        .init = arguments.init,
                                                        .compute = arguments.compute(),
                                                        .show_progress = !arguments.quiet});
  return arguments.json ? train_json(result) : train_text(result);
}

}  // namespace

Verb train_verb() {
  const Options own{
      {"--out", "DIR", "The run folder (default: runs/NAME-N)", &Arguments::out},
      {"--init", "WEIGHTS", "Start from a model, a run folder or PyTorch's safetensors file",
       &Arguments::init}};
  return {"train",
          "Train a recipe and save the model",
          {recipe_argument(), recipe_flags(), own, compute_flags(), output_flags()},
          run};
}

}  // namespace paceline::cli
