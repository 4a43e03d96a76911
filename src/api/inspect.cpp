#include "paceline/inspect.h"

#include <fmt/ranges.h>
#include <strings.h>

#include <algorithm>

#include "api/loaded_model.h"
#include "api/runtime.h"
#include "api/setup.h"
#include "base/error.h"
#include "data/class_weights.h"
#include "paceline/data.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

enum class Subject { kRecipe, kModel, kData };

Subject classify(const std::string& name) {
  const std::vector<std::string> recipes = builtin_recipe_names();
  if (std::find(recipes.begin(), recipes.end(), name) != recipes.end()) return Subject::kRecipe;
  if (is_source_by_name(name)) return Subject::kData;
  const fs::path path = name;
  std::error_code error;
  if (!fs::exists(fs::status(path, error))) {
    reject("cannot inspect {}: {}. Nor is it a built-in recipe ({}) or a data set ({})", name,
           error.message(), fmt::join(recipes, ", "), fmt::join(named_data_sets(), ", "));
  }
  if (is_model(path)) return Subject::kModel;
  return strcasecmp(path.extension().c_str(), ".toml") == 0 ? Subject::kRecipe : Subject::kData;
}

NetworkReport report_network(const Network& network) {
  NetworkReport report{.input = network.input.sizes(),
                       .parameters = network.trainable_values(),
                       .flops = 2 * network.multiply_adds()};
  network.for_each_layer([&](const PlacedLayer& placed) {
    report.layers.push_back({placed.name, name_of(placed.layer.type), placed.output.sizes(),
                             network.trainable_values(placed), 2 * placed.multiply_adds});
  });
  return report;
}

PlanReport report_plan(const Backend& backend, const PlanSummary& plan, double memory_bytes,
                       double card_bytes) {
  PlanReport report{cpu::vector_target(), plan.threads, plan.tile, memory_bytes};
  report.device = backend.device_name();
  report.card_bytes = card_bytes;
  for (const PhaseSummary& phase : plan.phases) {
    report.phases.push_back({phase.split, phase.ops});
  }
  return report;
}

DataReport report_data(const Splits& splits) {
  const Holdout& holdout = splits.holdout;
  DataReport report{.shape = splits.train.shape.sizes(),
                    .element = splits.train.element == Element::kByte ? "byte" : "float"};
  const auto add = [&](const char* name, const Dataset& data, const Rows& rows) {
    if (rows.empty()) return;
    report.splits.push_back(
        {name, std::ssize(rows), class_counts(data, rows, splits.classes.size())});
  };
  add("train", splits.train, holdout.train_rows);
  add("validation", splits.validation_data(), holdout.validation_rows);
  if (splits.test) add("test", *splits.test, all_rows(*splits.test));
  return report;
}

Inspection inspect_recipe(const RecipeSource& source, int threads, const Backend& backend) {
  const Settings settings = read_recipe(source).settings;
  if (settings.data.source.empty()) return {.recipe = print_recipe(settings)};
  const Setup setup(settings, {.threads = threads, .backend = backend});
  return {.recipe = print_recipe(setup.settings),
          .network = report_network(setup.network),
          .plan = report_plan(backend, setup.plan, setup.training_bytes(), setup.card_bytes()),
          .data = report_data(setup.splits),
          .classes = setup.splits.classes,
          .columns = report_columns(setup.splits.form.table)};
}

Inspection inspect_model(const fs::path& path, int threads, const Backend& backend) {
  const StoredModel model = load_model(path);
  const PlanSummary plan = backend.summarise_plan(model.network, {.threads = threads});
  return {.recipe = "[model]\n" + print_model(model.network.model),
          .network = report_network(model.network),
          .plan = report_plan(backend, plan, inference_bytes(model.network, plan), plan.card_bytes),
          .classes = model.classes,
          .columns = report_columns(model.preprocessing.table)};
}

Inspection inspect_data(const RecipeSource& subject, int threads) {
  const Splits splits = open_splits(parse_data_settings(subject.file_or_name, subject.overrides),
                                    Labels::kEither, threads);
  return {.data = report_data(splits),
          .classes = splits.classes,
          .columns = report_columns(splits.form.table)};
}

}  // namespace

Inspection inspect(const RecipeSource& subject, const Compute& compute) {
  return explain_bad_alloc("inspecting", [&] {
    const int threads = thread_count(compute);
    const Backend backend(compute);
    const std::string& name = subject.file_or_name;
    const Subject kind = classify(name);
    if (kind == Subject::kRecipe) return inspect_recipe(subject, threads, backend);
    if (!subject.data.empty() || (kind == Subject::kModel && !subject.overrides.empty())) {
      reject("--data and --set change a recipe, but {} is {}", name,
             kind == Subject::kModel ? "a model" : "data");
    }
    return kind == Subject::kModel ? inspect_model(name, threads, backend)
                                   : inspect_data(subject, threads);
  });
}

}  // namespace paceline
