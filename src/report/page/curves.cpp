#include <cmath>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "report/page/chart.h"
#include "report/page/sections.h"

namespace paceline::page {
namespace {

/// Each number of the metrics by its key, over the epochs.
class History {
 public:
  explicit History(const RunStory& story) {
    std::ifstream file(story.metrics_file);
    for (std::string line; std::getline(file, line);) {
      if (line.starts_with(R"({"event":"confusion")")) continue;
      const auto entry = nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
      if (!entry.contains("samples") || !entry["samples"].is_number()) continue;
      const double epoch =
          entry["samples"].get<double>() / static_cast<double>(story.training_samples);
      for (const auto& [key, value] : entry.items()) {
        if (value.is_number()) points_[key].push_back({epoch, value.get<double>()});
      }
    }
  }

  std::vector<Point> points(const std::string& key, double (*shown)(double) = nullptr) {
    std::vector<Point> points = points_[key];
    for (Point& point : points) point.y = shown != nullptr ? shown(point.y) : point.y;
    return points;
  }

  std::optional<double> epoch_of(int64_t step) {
    for (const auto [epoch, own] : points_["step"]) {
      if (own == static_cast<double>(step)) return epoch;
    }
    return std::nullopt;
  }

 private:
  std::map<std::string, std::vector<Point>> points_;
};

double root_of(double loss) {
  return std::sqrt(loss);
}

double in_percent(double share) {
  return 100 * share;
}

}  // namespace

Html curve_cards(const RunStory& story) {
  History history(story);
  Chart base{.x_title = "epoch", .marker_name = "saved model"};
  const TrainResult& result = story.result;
  if (result.validation && result.best_step < result.steps)
    base.marker = history.epoch_of(result.best_step);

  Chart loss = base;
  loss.series = {{"training", 1, history.points("loss")},
                 {"validation", 2, history.points("validation_loss")}};
  loss.may_be_logarithmic = true;

  const bool regression = story.network.target.has_value();
  const auto shown = regression ? root_of : in_percent;
  // A few epochs make no curve, so then it goes by steps.
  constexpr size_t kFewEpochs = 4;
  const char* key = regression ? "loss" : "accuracy";
  const bool by_epoch = history.points("train_loss").size() > kFewEpochs;
  Chart score = base;
  score.series = {
      {"training", 1, history.points(fmt::format("{}{}", by_epoch ? "train_" : "", key), shown)},
      {"validation", 2, history.points(fmt::format("validation_{}", key), shown)}};
  score.y_unit = regression ? "" : "%";

  Html cards =
      card("Loss", "In training, with any dropout, smoothing and class weights.", draw(loss));
  cards += card(regression ? "RMSE" : "Accuracy",
                "In training, a mean since the point before, which lags behind.", draw(score));
  cards +=
      card("Learning rate", "Of the optimizer, after the schedule.",
           draw({.x_title = "epoch", .series = {{"rate", 3, history.points("learning_rate")}}}));
  return cards;
}

}  // namespace paceline::page
