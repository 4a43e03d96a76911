#include "cli/json.h"
#include "cli/text.h"
#include "cli/verb.h"
#include "paceline/model.h"

namespace paceline::cli {
namespace {

Output run(const Arguments& arguments) {
  Model model(arguments.subject, arguments.compute());
  const Evaluation evaluation = model.evaluate(arguments.data, arguments.image_options());
  if (arguments.json) return {eval_json(evaluation, model.classes())};
  return {scores(evaluation) + "\n" + confusion_paragraph(evaluation, model.classes())};
}

}  // namespace

Verb eval_verb() {
  const Options own{
      {"DATA", "", "A path or a data set's name; its test split, if it has one", &Arguments::data}};
  return {"eval",
          "Print a model's accuracy and confusion matrix, or its errors",
          {model_argument(), own, image_flags(), compute_flags(), output_flags()},
          run};
}

}  // namespace paceline::cli
