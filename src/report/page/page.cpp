#include "report/page/page.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "recipe/recipe.h"
#include "report/page/sections.h"

namespace paceline {
namespace page {
namespace {

Html style() {
  // The braces of the style sheet are doubled, as a pattern needs them.
  return markup(
#include "style.inc"
  );
}

std::string last_name_of(const std::filesystem::path& path) {
  return (path.has_filename() ? path : path.parent_path()).filename();
}

std::string seconds_text(double seconds) {
  if (seconds < 1) return fmt::format("{:.3g} ms", 1e3 * seconds);
  if (seconds < 120) return fmt::format("{:.3g} s", seconds);
  return seconds < 7200 ? fmt::format("{:.3g} min", seconds / 60)
                        : fmt::format("{:.3g} h", seconds / 3600);
}

Html tile(std::string_view name, std::string_view figure, std::string_view detail) {
  return markup("<div><span>{}</span><b>{}</b><small>{}</small></div>", name, figure, detail);
}

Html score_tile(std::string_view split, const Evaluation& scores) {
  const std::string samples = grouped(scores.samples) + " samples";
  const std::optional<Errors>& errors = scores.errors;
  if (!errors)
    return tile(fmt::format("{} accuracy", split), percent(scores.accuracy),
                fmt::format("loss {:.4g} · {}", scores.loss, samples));
  return tile(fmt::format("{} RMSE", split), rounded(errors->rmse),
              fmt::format("MAE {} · {}{}", rounded(errors->mae),
                          errors->r2 ? fmt::format("R² {:.3f} · ", *errors->r2) : "", samples));
}

Html tiles(const RunStory& story) {
  const TrainResult& result = story.result;
  Html tiles;
  if (result.test) tiles += score_tile("Test", *result.test);
  if (result.validation) tiles += score_tile("Validation", *result.validation);
  if (story.examined && tiles.empty()) tiles += score_tile("Training", story.examined->scores);
  const auto samples = static_cast<double>(result.samples);
  tiles += tile("Training time", seconds_text(result.train_seconds),
                result.steps > 0
                    ? grouped(std::llround(samples / result.train_seconds)) + " samples a second"
                    : "");
  tiles +=
      tile("Steps", grouped(result.steps),
           fmt::format("{:.4g} × {} samples", samples / static_cast<double>(story.training_samples),
                       grouped(story.training_samples)));
  tiles += tile("Trained parameters", grouped(story.network.trainable_values()),
                "input " + story.network.input.text());
  return tiles;
}

/// The page may be passed on, and should tell nothing of the folders above the data or the run.
std::string without_folders(std::string text, const RunStory& story) {
  const DataSettings& data = story.settings.data;
  const auto* validation = std::get_if<std::string>(&data.validation);
  for (const std::string& path : {data.source, data.test, validation != nullptr ? *validation : "",
                                  story.result.run_dir.string()}) {
    const std::string above = path.substr(0, path.rfind(last_name_of(path)));
    for (size_t at = 0; above.size() > 1 && (at = text.find(above, at)) != std::string::npos;)
      text.erase(at, above.size());
  }
  return text;
}

Html notice(const RunStory& story) {
  std::string said;
  if (!story.failure.empty()) {
    said = "The run failed: " + without_folders(story.failure, story);
  } else if (!is_finished(story.result.stop_reason)) {
    said =
        "The run was stopped before its end, so there are no scores yet. It goes on with --resume.";
  } else if (!story.result.test && !story.result.validation) {
    said =
        "No samples were held out. These scores are of training samples, and flatter the model; "
        "set data.validation.";
  } else if (!story.result.test && story.settings.train.keep == Keep::kBest) {
    said =
        "There is no test split. The validation samples chose the model, so their score flatters "
        "it a little.";
  }
  return said.empty() ? Html() : markup("<p class=notice>{}</p>", said);
}

Html time_card(const RunStory& story) {
  const Timesheet& time = story.time;
  std::vector<std::pair<const char*, double>> parts{{"Loading the data", time.loading},
                                                    {"Training", time.training},
                                                    {"Validating", time.validating},
                                                    {"Saving", time.saving},
                                                    {"Testing", time.testing}};
  double rest = time.total;
  for (const auto& part : parts) rest -= part.second;
  parts.emplace_back("Setting up, and the rest", rest);
  std::vector<std::vector<Html>> rows;
  for (const auto& [name, seconds] : parts) {
    if (seconds > 0)
      rows.push_back({text(name), text(seconds_text(seconds)),
                      bar(seconds / time.total, percent(seconds / time.total, 1))});
  }
  const std::string before = time.earlier_training > 0
                                 ? fmt::format(" since the resume, after {} of training",
                                               seconds_text(time.earlier_training))
                                 : "";
  return card("Where the time went",
              fmt::format("{} in all{}, on {}.", seconds_text(time.total), before, story.machine),
              table({"Part", ">Time", ">Share"}, rows));
}

Html layers_card(const Network& network) {
  if (network.layers.empty()) return {};
  const auto total = static_cast<double>(std::max<int64_t>(1, network.multiply_adds()));
  std::vector<std::vector<Html>> rows;
  network.for_each_layer([&](const PlacedLayer& placed) {
    const int64_t values = network.trainable_values(placed);
    const double share = static_cast<double>(placed.multiply_adds) / total;
    rows.push_back({text(placed.name + " " + name_of(placed.layer.type)),
                    text(placed.output.text()), text(values > 0 ? grouped(values) : ""),
                    share > 0 ? bar(share, percent(share, 1)) : Html()});
  });
  return card("Layers",
              "Shares are of the multiplies in a forward pass. paceline bench times each layer.",
              table({"Layer", "Output", ">Parameters", ">Share"}, rows));
}

Html recipe_card(const RunStory& story) {
  Settings settings = story.settings;
  DataSettings& data = settings.data;
  for (std::string* path : {&data.source, &data.test, std::get_if<std::string>(&data.validation)}) {
    if (path != nullptr) *path = last_name_of(*path);
  }
  return markup("<details><summary>Recipe, with every default</summary><pre>{}</pre></details>",
                print_recipe(settings));
}

Html results(const RunStory& story) {
  if (!story.examined) return {};
  const Classes& classes = story.result.classes;
  const Html scores = score_cards(*story.examined, classes);
  const Html mistakes = mistakes_card(*story.examined, classes);
  constexpr size_t kMostClassesAbreast = 12;
  const bool wide_matrix =
      classes.size() > kMostClassesAbreast && classes.size() <= kMostMatrixClasses;
  if (classes.empty() && story.examined->data->shape.flat)
    return markup("<div class=pair>{}{}</div>", scores, mistakes);
  return markup("<div class={}>{}</div>{}", wide_matrix ? "stack" : "pair", scores, mistakes);
}

Html document(const RunStory& story) {
  const std::string name = last_name_of(story.result.run_dir);
  const std::string& source = story.settings.data.source;
  const size_t classes = story.result.classes.size();
  return markup(R"(<!doctype html>
<html lang=en><meta charset=utf-8><meta name=viewport content="width=device-width,initial-scale=1">
<meta http-equiv=Content-Security-Policy content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{0} · Paceline</title><style>{1}</style>
<main><header><p>Paceline training report</p><h1>{0}</h1><p>{2} · {3}</p></header>
{4}<div class=tiles>{5}</div>
<div class=curves>{6}</div>
{7}<div class=pair>{8}{9}</div>
{10}</main></html>
)",
                name, style(), source.empty() ? "data in memory" : last_name_of(source),
                classes > 0 ? fmt::format("{} classes", classes) : "regression", notice(story),
                tiles(story), curve_cards(story), results(story), time_card(story),
                layers_card(story.network), recipe_card(story));
}

}  // namespace
}  // namespace page

std::string report_page(const RunStory& story) {
  return page::document(story).code();
}

}  // namespace paceline
