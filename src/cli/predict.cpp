#include <fmt/format.h>

#include "cli/json.h"
#include "cli/text.h"
#include "cli/verb.h"
#include "paceline/model.h"

namespace paceline::cli {
namespace {

std::string predict_csv(const std::vector<PredictedInput>& inputs,
                        const std::vector<std::string>& classes) {
  Row labels;
  for (const std::string& name : classes) labels.push_back(csv_cell(name));
  std::string text = fmt::format("input,label,{}\n", fmt::join(labels, ","));
  for (const PredictedInput& input : inputs) {
    for (size_t i = 0; i < input.predictions.labels.size(); ++i) {
      text +=
          fmt::format("{},{},{}\n", csv_cell(input.sample_name(i)),
                      labels[input.predictions.labels[i]], fmt::join(input.probabilities(i), ","));
    }
  }
  return text;
}

Output run(const Arguments& arguments) {
  Model model(arguments.subject, arguments.compute());
  std::vector<PredictedInput> inputs;
  inputs.reserve(arguments.inputs.size());
  for (const std::string& input : arguments.inputs) inputs.push_back({input, model.predict(input)});
  return {(arguments.json ? predict_json : predict_csv)(inputs, model.classes())};
}

}  // namespace

Verb predict_verb() {
  const Options own{
      {"INPUT", "", "Files of samples, folders or data sets' names", &Arguments::inputs}};
  return {"predict",
          "Print each sample's class and probabilities as CSV",
          {model_argument(), own, compute_flags(), output_flags()},
          run};
}

}  // namespace paceline::cli
