#include <algorithm>

#include "advice/plans.h"

namespace paceline::advice {

void plan_for_features(const Problem& problem, Draft& draft) {
  Settings& settings = draft.settings;
  const bool few = problem.samples < 5000;
  const int units = few ? 128 : 256;
  for (int layer = 0; layer < 2; ++layer) {
    settings.model.layers.insert(settings.model.layers.end(),
                                 {dense(units), plain(LayerType::kRelu), dropout(few ? 0.2 : 0.1)});
  }
  settings.model.layers.push_back(dense(problem.outputs));
  draft.explain("model.layers",
                "Two hidden layers, with dropout against learning the samples by heart.");
  settings.train.epochs = epochs_for(problem, settings.model, 5, 100);
  settings.train.batch_size = few ? 32 : 256;
  settings.optimizer.learning_rate = 0.003;
  settings.optimizer.weight_decay = 0.1;
}

}  // namespace paceline::advice
