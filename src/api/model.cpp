#include "paceline/model.h"

#include <utility>

#include "api/runtime.h"
#include "api/setup.h"
#include "base/machine.h"
#include "model/inference.h"

namespace paceline {

struct Model::Loaded {
  Loaded(const std::filesystem::path& path, const cpu::Options& options)
      : stored(load_model(path)) {
    require_memory(inference_bytes(stored.network, cpu::summarise_plan(stored.network, options)),
                   "the model " + path.string());
    learner = cpu::make_learner(stored.network, stored.preprocessing, options);
    learner->pack(std::exchange(stored.weights, {}), learner->weights().values);
  }

  /// Its weights have moved into the learner.
  StoredModel stored;
  std::unique_ptr<Learner> learner;
};

Model::Model(const std::filesystem::path& path, const Compute& compute)
    : loaded_(explain_bad_alloc("loading the model", [&] {
        return std::make_unique<Loaded>(path, cpu::Options{.threads = thread_count(compute)});
      })) {}

Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

const std::vector<std::string>& Model::classes() const {
  return loaded_->stored.classes;
}

Evaluation Model::evaluate(const std::string& data) {
  return explain_bad_alloc("evaluating", [&] {
    const Dataset samples = open_for_evaluation(data, classes());
    require_compatible(samples, loaded_->stored.preprocessing);
    return paceline::evaluate(*loaded_->learner, samples, all_rows(samples),
                              loaded_->stored.network.head());
  });
}

Predictions Model::predict(const std::string& data) {
  return explain_bad_alloc("predicting", [&] {
    const Dataset samples = open_for_prediction(data);
    require_compatible(samples, loaded_->stored.preprocessing);
    return paceline::predict(*loaded_->learner, samples, all_rows(samples),
                             loaded_->stored.network.head());
  });
}

}  // namespace paceline
