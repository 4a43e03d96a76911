#include <optional>
#include <utility>

#include "cpu/cpu.h"
#include "cpu/executor.h"
#include "cpu/stage.h"
#include "cpu/target.h"
#include "learner/pieces.h"

namespace paceline::cpu {
namespace {

/// Fewer multiply-adds than this are done before a sleeping thread would have woken.
constexpr int64_t kWorkForOneThread = 8'000'000;

Model on_threads(Model model, int threads) {
  model.options.threads = threads;
  return model;
}

/// Runs inference on so many threads, and keeps what it derives from the weights.
class Inference {
 public:
  Inference(const Model& model, int threads, float* weights)
      : model_(on_threads(model, threads)), executor_(model_, Mode::kInference, weights, nullptr) {}

  /// `version` changes whenever the weights may have.
  void infer(const Dataset& data, std::span<const uint32_t> rows, float* logits, int64_t version) {
    executor_.infer(data, rows, logits, std::exchange(version_, version) != version);
  }

 private:
  Model model_;
  Executor executor_;
  int64_t version_ = -1;
};

class CpuLearner final : public ProfilingLearner {
 public:
  CpuLearner(const Network& network, const Preprocessing& preprocessing, const Options& options)
      : model_(network, preprocessing, options, chosen_kernels()), weights_(model_.storage.size) {
    if (options.batch_size > 0) {
      gradients_ = Buffer<float>(model_.storage.trainable_size);
      training_.emplace(model_, Mode::kTraining, weights_.data(), gradients_.data());
    }
  }

  const std::vector<TensorSlot>& slots() const override { return model_.storage.slots; }
  std::span<float> weights() override {
    ++version_;
    return weights_.span();
  }
  std::span<float> gradients() override { return gradients_.span(); }

  Tally gradient(const Batch& batch, Reducer* reducer) override {
    return training_.value().gradient(batch, reducer);
  }
  void apply(const Update& update) override { training_.value().apply(update); }
  std::vector<Tally> train(std::span<const Step> steps) override {
    return training_.value().train(steps);
  }
  std::vector<OpProfile> profile(std::span<const Step> steps) override {
    return training_.value().profile(steps);
  }

  void infer(const Dataset& data, std::span<const uint32_t> rows,
             std::span<float> logits) override {
    const bool small = std::ssize(rows) * model_.network.multiply_adds() < kWorkForOneThread;
    const int threads = small ? 1 : model_.options.threads;
    std::optional<Inference>& inference = threads == 1 ? lone_inference_ : shared_inference_;
    if (!inference) inference.emplace(model_, threads, weights_.data());
    // Training and its stages move the weights unseen.
    if (training_) ++version_;
    inference->infer(data, rows, logits.data(), version_);
  }

  std::vector<Piece> pieces() const override { return pieces_of(model_.network); }
  std::unique_ptr<Stage> make_stage(Range pieces) override {
    return cpu::make_stage(model_, pieces, weights_.data(), gradients_.data());
  }

 private:
  void pack_slot(size_t slot, std::span<const float> canonical,
                 std::span<float> own) const override {
    const std::optional<FilterStorage>& stored = model_.storage.filters[slot];
    if (stored) return stored->filters.pack(canonical, own);
    Learner::pack_slot(slot, canonical, own);
  }

  void unpack_slot(size_t slot, std::span<const float> own,
                   std::span<float> canonical) const override {
    const std::optional<FilterStorage>& stored = model_.storage.filters[slot];
    if (stored) return stored->filters.unpack(own, canonical);
    Learner::unpack_slot(slot, own, canonical);
  }

  Model model_;
  Buffer<float> weights_;
  Buffer<float> gradients_;
  std::optional<Executor> training_;
  std::optional<Inference> lone_inference_;
  std::optional<Inference> shared_inference_;
  int64_t version_ = 0;
};

double bytes_of(int64_t floats) {
  return static_cast<double>(floats) * sizeof(float);
}

}  // namespace

std::unique_ptr<ProfilingLearner> make_learner(const Network& network,
                                               const Preprocessing& preprocessing,
                                               const Options& options) {
  return std::make_unique<CpuLearner>(network, preprocessing, options);
}

PlanSummary summarise_plan(const Network& network, const Options& options) {
  // What the input op reads has no bearing on the plan.
  const Model model(network, Preprocessing::none(network.input), options, chosen_kernels());
  const bool trains = options.batch_size > 0;
  const Plan plan(model, trains ? Mode::kTraining : Mode::kInference);

  PlanSummary summary{.threads = plan.threads(), .tile = plan.own_tile()};
  summary.memory_bytes = bytes_of(model.storage.size) + bytes_of(plan.size());
  if (trains) {
    summary.gradient_bytes = bytes_of(model.storage.trainable_size);
    summary.memory_bytes += summary.gradient_bytes + bytes_of(Plan(model, Mode::kInference).size());
  }
  for (const Phase& phase : plan.phases()) {
    constexpr std::array kSplitNames{"samples", "columns", "rows"};
    summary.phases.push_back({kSplitNames[static_cast<int>(phase.split)], {}});
    for (const Task& task : phase.tasks) summary.phases.back().ops.push_back(plan.name_of(task));
  }
  return summary;
}

}  // namespace paceline::cpu
