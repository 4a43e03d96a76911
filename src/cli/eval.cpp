#include "cli/json.h"
#include "cli/text.h"
#include "cli/verb.h"
#include "paceline/model.h"

namespace paceline::cli {
namespace {

Output run(const Arguments& arguments) {
  Model model(arguments.subject, arguments.compute());
  const Evaluation evaluation = model.evaluate(arguments.data);
  if (arguments.json) return {eval_json(evaluation, model.classes())};
  return {scores(evaluation) + "\n\n" + confusion_text(evaluation.confusion, model.classes())};
}

}  // namespace

Verb eval_verb() {
  const Options own{
      {"DATA", "", "A path or a data set's name; its test split, if it has one", &Arguments::data}};
  return {"eval",
          "Print a model's accuracy, loss and confusion matrix",
          {model_argument(), own, compute_flags(), output_flags()},
          run};
}

}  // namespace paceline::cli
