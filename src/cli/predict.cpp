#include <fmt/ranges.h>

#include "cli/json.h"
#include "cli/text.h"
#include "cli/verb.h"
#include "paceline/model.h"

namespace paceline::cli {
namespace {

std::string predict_csv(const Predictions& predictions, const Model& model) {
  Row labels;
  for (const std::string& name : model.classes()) labels.push_back(csv_cell(name));
  std::string text = "input";
  for (const std::string& name : model.id_columns()) text += "," + csv_cell(name);
  text += labels.empty() ? ",value\n" : fmt::format(",label,{}\n", fmt::join(labels, ","));
  for (size_t i = 0; i < predictions.names.size(); ++i) {
    text += csv_cell(predictions.names[i]);
    for (const std::vector<std::string>& column : predictions.ids)
      text += "," + csv_cell(column[i]);
    text += labels.empty() ? fmt::format(",{}\n", predictions.values[i])
                           : fmt::format(",{},{}\n", labels[predictions.labels[i]],
                                         fmt::join(predictions.probabilities_of(i), ","));
  }
  return text;
}

Output run(const Arguments& arguments) {
  Model model(arguments.subject, arguments.compute());
  const Predictions predictions = model.predict_all(arguments.inputs, arguments.image_options());
  return {(arguments.json ? predict_json : predict_csv)(predictions, model)};
}

}  // namespace

Verb predict_verb() {
  const Options own{
      {"INPUT", "", "Images, tables, arrays, folders or data sets' names", &Arguments::inputs}};
  return {"predict",
          "Print each sample's class and probabilities, or its value, as CSV",
          {model_argument(), own, image_flags(), compute_flags(), output_flags()},
          run};
}

}  // namespace paceline::cli
