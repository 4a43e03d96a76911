#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "paceline/bench.h"
#include "paceline/inspect.h"
#include "paceline/train.h"

/// Results as `--json` prints them: one object on one line. Invalid UTF-8 becomes U+FFFD.
namespace paceline::cli {

/// The predictions for one INPUT of `predict`.
struct PredictedInput {
  std::string input;
  Predictions predictions;

  std::string sample_name(size_t index) const { return input + ":" + std::to_string(index); }
  std::span<const float> probabilities(size_t index) const {
    const size_t classes = predictions.probabilities.size() / predictions.labels.size();
    return std::span(predictions.probabilities).subspan(index * classes, classes);
  }
};

std::string train_json(const TrainResult& result);
std::string eval_json(const Evaluation& evaluation, const std::vector<std::string>& classes);
std::string predict_json(const std::vector<PredictedInput>& inputs,
                         const std::vector<std::string>& classes);
std::string bench_json(const BenchResult& result);
std::string prediction_speed_json(const PredictionSpeed& speed);
std::string inspect_json(const Inspection& inspection);
std::string fetch_json(const std::string& name, const std::filesystem::path& folder);

}  // namespace paceline::cli
