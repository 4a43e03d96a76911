#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "cuda/backend.h"
#include "cuda/stage.h"
#include "cuda/trainer.h"
#include "learner/pieces.h"

namespace paceline::cuda {
namespace {

class Inference {
 public:
  explicit Inference(Model& model)
      : model_(model),
        executor_(model, Mode::kInference),
        feed_(model.arena, model.network, 1, executor_.samples()) {}

  const Executor& executor() const { return executor_; }

  void infer(const ResidentData& resident, const Dataset& data, std::span<const uint32_t> rows,
             float* logits) {
    model_.parameters.weights_to_card(model_.queue, /*tracks=*/false);
    while (!rows.empty()) {
      const size_t count = std::min<size_t>(rows.size(), executor_.samples());
      infer_batch(resident, data, rows.first(count), logits);
      rows = rows.subspan(count);
      logits += count * model_.network.classes;
    }
    model_.card->finish();
  }

 private:
  void infer_batch(const ResidentData& resident, const Dataset& data,
                   std::span<const uint32_t> rows, float* logits) {
    // Libraries take milliseconds to plan for a new size, so there are few sizes.
    Rows padded(rows.begin(), rows.end());
    padded.resize(std::bit_ceil(rows.size()), rows.back());
    const Step step{{.data = &data, .rows = padded}};
    Card& card = *model_.card;
    feed_.send(card, {&step, 1}, {resident});
    executor_.forward(context_with(model_.queue, feed_, step.batch, nullptr));
    card.finish();
    const Port& last = executor_.port(executor_.graph().back().inputs.front().node);
    card.download(logits, last.value.data, rows.size() * model_.network.classes * sizeof(float));
  }

  Model& model_;
  Executor executor_;
  Feed feed_;
};

class CudaLearner final : public CardLearner {
 public:
  CudaLearner(std::shared_ptr<Card> card, const Network& network,
              const Preprocessing& preprocessing, const Options& options)
      : model_(std::move(card), network, preprocessing, options), inference_(model_) {
    if (options.batch_size > 0) trainer_.emplace(model_, data_);
    // Last, since it takes a share of what is left.
    data_ = ResidentData(model_.card.get(), model_.arena, options);
  }

  const std::vector<TensorSlot>& slots() const override { return storage().slots(); }
  std::span<float> weights() override { return model_.parameters.weights_to_host(*model_.card); }
  std::span<float> gradients() override { return model_.parameters.host_gradients(); }

  Tally gradient(const Batch& batch, Reducer* reducer) override {
    return trainer_.value().gradient(batch, reducer);
  }
  void apply(const Update& update) override { trainer_.value().apply(update); }
  std::vector<Tally> train(std::span<const Step> steps) override {
    return trainer_.value().train(steps);
  }
  bool trains_jointly() const override { return model_.options.joined; }
  void rehearse(const Step& step) override { trainer_.value().rehearse(step); }
  std::vector<OpProfile> profile(std::span<const Step> steps) override {
    return trainer_.value().profile(steps);
  }

  void infer(const Dataset& data, std::span<const uint32_t> rows,
             std::span<float> logits) override {
    inference_.infer(data_, data, rows, logits.data());
  }

  std::vector<Piece> pieces() const override { return pieces_of(model_.network); }
  std::unique_ptr<Stage> make_stage(Range pieces) override {
    return cuda::make_stage(model_, data_, pieces);
  }

  void pack_slot(size_t slot, std::span<const float> canonical,
                 std::span<float> own) const override {
    storage().pack(slot, canonical, own);
  }
  void unpack_slot(size_t slot, std::span<const float> own,
                   std::span<float> canonical) const override {
    storage().unpack(slot, own, canonical);
  }

  PlanSummary summary() const {
    const Executor& executor = trainer_ ? trainer_->executor() : inference_.executor();
    PlanSummary summary{.tile = executor.samples(),
                        .phases = {{"card", {}}},
                        .memory_bytes = model_.arena.bytes(Memory::kPinned),
                        .card_bytes = model_.arena.bytes(Memory::kCard)};
    for (const Executor::Task& task : executor.tasks())
      summary.phases.front().ops.push_back(task.name);
    if (trainer_)
      summary.gradient_bytes = static_cast<double>(storage().trainable_size()) * sizeof(float);
    return summary;
  }

 private:
  const Storage& storage() const { return model_.parameters.storage(); }

  Model model_;
  ResidentData data_;
  Inference inference_;
  std::optional<Trainer> trainer_;
};

}  // namespace

std::unique_ptr<CardLearner> make_learner(std::shared_ptr<Card> card, const Network& network,
                                          const Preprocessing& preprocessing,
                                          const Options& options) {
  return std::make_unique<CudaLearner>(std::move(card), network, preprocessing, options);
}

PlanSummary summarise_plan(const Network& network, const Options& options) {
  return CudaLearner(nullptr, network, Preprocessing::none(network.input), options).summary();
}

}  // namespace paceline::cuda
