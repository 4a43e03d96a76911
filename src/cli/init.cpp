#include "base/error.h"
#include "cli/json.h"
#include "cli/verb.h"
#include "paceline/suggest.h"

namespace paceline::cli {
namespace {

TaskKind task_of(const std::string& name) {
  if (name.empty()) return TaskKind::kAutomatic;
  if (name == "classification") return TaskKind::kClassification;
  if (name == "regression") return TaskKind::kRegression;
  reject("--task must be classification or regression, not {}", name);
}

Output run(const Arguments& arguments) {
  const std::string recipe = suggest_recipe(
      arguments.subject,
      {arguments.recipe().overrides, task_of(arguments.task), arguments.init, arguments.compute()});
  return {arguments.json ? text_json("recipe", recipe) : recipe};
}

}  // namespace

Verb init_verb() {
  const Options own{
      {"DATA", "", "A folder of images, a table, arrays, or a data set's name",
       &Arguments::subject},
      {"--task",
       "NAME",
       "classification or regression (default: as the labels look)",
       &Arguments::task,
       {"classification", "regression"}},
      {"--set", "data.KEY=VALUE", "Fix a key of [data]; may be repeated", &Arguments::overrides},
      {"--init", "MODEL", "Print a recipe that fine-tunes this model", &Arguments::init}};
  return {"init",
          "Print a good recipe for this data",
          {own, data_flags(), compute_flags(), output_flags()},
          run};
}

}  // namespace paceline::cli
