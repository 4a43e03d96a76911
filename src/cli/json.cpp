#include "cli/json.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

namespace paceline {

// These lie in the types' namespace, where the library looks. The keys are the members' names.

void to_json(nlohmann::json& object, const Evaluation& evaluation) {
  object = {{"samples", evaluation.samples}, {"loss", evaluation.loss}};
  if (const std::optional<Errors>& errors = evaluation.errors) {
    object.update({{"rmse", errors->rmse},
                   {"mae", errors->mae},
                   {"r2", errors->r2 ? nlohmann::json(*errors->r2) : nullptr}});
  } else {
    object.update({{"accuracy", evaluation.accuracy}, {"confusion", evaluation.confusion}});
  }
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ColumnReport, name, use, categories)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OpSpeed, name, seconds_per_step, step_share, gflops, peak_share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BenchResult, samples_per_second, steps, samples, seconds, loss,
                                   warmup_steps, batch_size, threads, threads_used, simd,
                                   peak_gflops, peak_bf16_gflops, ops, device)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PredictionSpeed, samples_per_second, latency_seconds, threads,
                                   simd, device)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Link, latency_microseconds, megabits_per_second)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Staleness, histogram, dropped)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SimulatedStep, bytes, messages, seconds, link)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LayerReport, name, type, output, parameters, flops)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NetworkReport, input, layers, parameters, flops)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PhaseReport, split, ops)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlanReport, simd, threads, tile, memory_bytes, phases, device,
                                   card_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SplitReport, name, samples, counts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DataReport, shape, element, splits)

}  // namespace paceline

namespace paceline::cli {
namespace {

using nlohmann::json;

std::string dump(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

std::string as_line(const json& value) {
  return dump(value) + "\n";
}

template <class Value>
void add_if_present(json& object, const char* key, const std::optional<Value>& value) {
  if (value) object[key] = *value;
}

void add_parallel(json& object, const std::optional<ParallelReport>& report) {
  if (!report) return;
  json& added = object["parallel"] = {
      {"strategy", report->strategy}, {"workers", report->workers}, {"stages", report->stages}};
  add_if_present(added, "staleness", report->staleness);
  add_if_present(added, "simulated_step", report->simulated);
}

}  // namespace

std::string train_json(const TrainResult& result) {
  json object{{"run_dir", result.run_dir.string()},
              {"classes", result.classes},
              {"steps", result.steps},
              {"samples", result.samples},
              {"train_seconds", result.train_seconds},
              {"train_loss", result.train_loss ? json(*result.train_loss) : json()},
              {"stop_reason", name_of(result.stop_reason)}};
  if (result.validation) object["best_step"] = result.best_step;
  add_if_present(object, "validation", result.validation);
  add_if_present(object, "test", result.test);
  add_parallel(object, result.parallel);
  return as_line(object);
}

std::string eval_json(const Evaluation& evaluation, const std::vector<std::string>& classes) {
  json object = evaluation;
  object["classes"] = classes;
  return as_line(object);
}

// Written sample by sample, since a tree of them all would take many times the text's memory.
std::string predict_json(const Predictions& predictions, const Model& model) {
  const std::vector<std::string>& classes = model.classes();
  const std::vector<std::string> id_columns = model.id_columns();
  std::string text = fmt::format(R"({{"classes":{},"predictions":[)", dump(classes));
  for (size_t i = 0; i < predictions.names.size(); ++i) {
    text += fmt::format(R"({}{{"input":{},)", i > 0 ? "," : "", dump(predictions.names[i]));
    json ids;
    for (size_t column = 0; column < id_columns.size(); ++column)
      ids[id_columns[column]] = predictions.ids[column][i];
    if (!id_columns.empty()) text += fmt::format(R"("ids":{},)", dump(ids));
    text += classes.empty() ? fmt::format(R"("value":{}}})", predictions.values[i])
                            : fmt::format(R"("label":{},"probabilities":[{}]}})",
                                          dump(classes[predictions.labels[i]]),
                                          fmt::join(predictions.probabilities_of(i), ","));
  }
  text += "]}\n";
  return text;
}

std::string bench_json(const BenchResult& result) {
  json object = result;
  add_parallel(object, result.parallel);
  return as_line(object);
}

std::string prediction_speed_json(const PredictionSpeed& speed) {
  return as_line(speed);
}

std::string inspect_json(const Inspection& inspection) {
  json object = json::object();
  add_if_present(object, "recipe", inspection.recipe);
  add_if_present(object, "network", inspection.network);
  add_if_present(object, "plan", inspection.plan);
  add_if_present(object, "data", inspection.data);
  if (!inspection.classes.empty()) object["classes"] = inspection.classes;
  if (!inspection.columns.empty()) object["columns"] = inspection.columns;
  return as_line(object);
}

std::string text_json(const char* key, const std::string& text) {
  return as_line({{key, text}});
}

std::string fetch_json(const std::string& name, const std::filesystem::path& folder) {
  return as_line({{"name", name}, {"path", folder.string()}});
}

}  // namespace paceline::cli
