#include "advice/plans.h"

namespace paceline::advice {
namespace {

/// Chosen on scikit-learn's tables and on synthetic ones, with other splits than the benchmark's.
struct Choice {
  int first_units;
  int second_units;
  double dropout;
  double weight_decay;
  double learning_rate;
  int batch_size;
  int most_epochs;
};

constexpr int64_t kManySamples = 5000;
constexpr Choice kFewClassified{256, 128, 0.5, 0.3, 0.002, 32, 200};
constexpr Choice kFewMeasured{128, 128, 0.5, 0.3, 0.003, 32, 100};
constexpr Choice kMany{256, 256, 0.1, 0.05, 0.003, 256, 100};

}  // namespace

void plan_for_features(const Problem& problem, Draft& draft) {
  const bool few = problem.samples < kManySamples;
  const bool classifies = !problem.splits.classes.empty();
  const Choice& choice = !few ? kMany : classifies ? kFewClassified : kFewMeasured;
  Settings& settings = draft.settings;
  std::vector<Layer>& layers = settings.model.layers;
  for (const int units : {choice.first_units, choice.second_units}) {
    layers.insert(layers.end(), {dense(units), plain(LayerType::kGelu), dropout(choice.dropout)});
  }
  layers.push_back(dense(problem.outputs));
  draft.explain("model.layers",
                "Two hidden layers, with {} dropout so that {} samples are not learned by heart.",
                few ? "much" : "some", few ? "so few" : "the");
  if (few && classifies) {
    settings.model.label_smoothing = 0.1;
    draft.explain("model.label_smoothing",
                  "Helps accuracy on few samples, but keeps probabilities from 0 and 1.");
    settings.train.monitor = Monitor::kLoss;
    draft.explain("train.monitor", "On few samples, accuracy is too coarse to tell epochs apart.");
  }
  settings.train.epochs = epochs_for(problem, settings.model, 5, choice.most_epochs);
  settings.train.batch_size = choice.batch_size;
  settings.optimizer.learning_rate = choice.learning_rate;
  settings.optimizer.weight_decay = choice.weight_decay;
}

}  // namespace paceline::advice
