#include "paceline/inspect.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>

#include "api/runtime.h"
#include "api/setup.h"
#include "base/error.h"
#include "data/catalogue.h"
#include "model/sizes.h"
#include "paceline/data.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

enum class Subject { kRecipe, kModel, kData };

Subject classify(const std::string& name) {
  const std::vector<std::string> recipes = builtin_recipe_names();
  if (std::find(recipes.begin(), recipes.end(), name) != recipes.end()) return Subject::kRecipe;
  if (find_named_set(name) != nullptr) return Subject::kData;
  const fs::path path = name;
  std::error_code error;
  if (!fs::exists(fs::status(path, error))) {
    reject("cannot inspect {}: {}. Nor is it a built-in recipe ({}) or a data set ({})", name,
           error.message(), fmt::join(recipes, ", "), fmt::join(named_data_sets(), ", "));
  }
  if (is_model(path)) return Subject::kModel;
  return strcasecmp(path.extension().c_str(), ".toml") == 0 ? Subject::kRecipe : Subject::kData;
}

void add_layers(const std::vector<PlacedLayer>& layers, const Network& network,
                NetworkReport& report) {
  for (const PlacedLayer& placed : layers) {
    LayerReport layer{.name = placed.name,
                      .type = name_of(placed.layer.type),
                      .output = sizes_of(placed.output),
                      .flops = 2 * placed.multiply_adds};
    for (const int index : placed.parameters) {
      const Parameter& parameter = network.parameters[index];
      if (parameter.trainable()) layer.parameters += parameter.size();
    }
    report.layers.push_back(layer);
    add_layers(placed.layers, network, report);
    add_layers(placed.shortcut, network, report);
  }
}

NetworkReport report_network(const Network& network) {
  NetworkReport report{.input = sizes_of(network.input),
                       .parameters = network.trainable_values(),
                       .flops = 2 * network.multiply_adds()};
  add_layers(network.layers, network, report);
  return report;
}

PlanReport report_plan(const cpu::PlanSummary& plan, double memory_bytes) {
  PlanReport report{cpu::vector_target(), plan.threads, plan.tile, memory_bytes};
  for (const cpu::PhaseSummary& phase : plan.phases) {
    report.phases.push_back({phase.split, phase.ops});
  }
  return report;
}

DataReport report_data(const Splits& splits, const Holdout& holdout) {
  DataReport report{.shape = sizes_of(splits.train.shape),
                    .element = splits.train.element == Element::kByte ? "byte" : "float"};
  const auto add = [&](const char* name, const Dataset& data, const Rows& rows) {
    if (rows.empty()) return;
    std::vector<int64_t> counts(splits.classes.size());
    for (const uint32_t row : rows) ++counts[data.labels[row]];
    report.splits.push_back({name, std::ssize(rows), counts});
  };
  add("train", splits.train, holdout.train_rows);
  add("validation", holdout.validation_data(splits), holdout.validation_rows);
  if (splits.test) add("test", *splits.test, all_rows(*splits.test));
  return report;
}

Inspection inspect_recipe(const RecipeSource& source, int threads) {
  const Settings settings = read_recipe(source).settings;
  if (settings.data.source.empty()) return {.recipe = print_recipe(settings)};
  const Setup setup(settings, {.threads = threads});
  return {.recipe = print_recipe(setup.settings),
          .network = report_network(setup.network),
          .plan = report_plan(setup.plan, setup.training_bytes()),
          .data = report_data(setup.splits, setup.holdout),
          .classes = setup.splits.classes};
}

Inspection inspect_model(const fs::path& path, int threads) {
  const StoredModel model = load_model(path);
  const cpu::PlanSummary plan = cpu::summarise_plan(model.network, {.threads = threads});
  return {.recipe = "[model]\n" + print_model(model.network.model),
          .network = report_network(model.network),
          .plan = report_plan(plan, inference_bytes(model.network, plan)),
          .classes = model.classes};
}

Inspection inspect_data(const std::string& source) {
  const Splits splits = open_splits(source);
  return {.data = report_data(splits, {.train_rows = all_rows(splits.train)}),
          .classes = splits.classes};
}

}  // namespace

Inspection inspect(const RecipeSource& subject, const Compute& compute) {
  return explain_bad_alloc("inspecting", [&] {
    const int threads = thread_count(compute);
    const std::string& name = subject.file_or_name;
    const Subject kind = classify(name);
    if (kind == Subject::kRecipe) return inspect_recipe(subject, threads);
    if (!subject.overrides.empty() || !subject.data.empty()) {
      reject("--data and --set change a recipe, but {} is {}", name,
             kind == Subject::kModel ? "a model" : "data");
    }
    return kind == Subject::kModel ? inspect_model(name, threads) : inspect_data(name);
  });
}

}  // namespace paceline
