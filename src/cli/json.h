#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "paceline/bench.h"
#include "paceline/inspect.h"
#include "paceline/model.h"
#include "paceline/train.h"

/// Results as `--json` prints them: one object on one line. Invalid UTF-8 becomes U+FFFD.
namespace paceline::cli {

std::string train_json(const TrainResult& result);
std::string eval_json(const Evaluation& evaluation, const std::vector<std::string>& classes);
std::string predict_json(const Predictions& predictions, const Model& model);
std::string bench_json(const BenchResult& result);
std::string prediction_speed_json(const PredictionSpeed& speed);
std::string inspect_json(const Inspection& inspection);
std::string fetch_json(const std::string& name, const std::filesystem::path& folder);
/// An object with one key.
std::string text_json(const char* key, const std::string& text);

}  // namespace paceline::cli
