#include "cuda/stage.h"

#include "cuda/trainer.h"
#include "learner/pieces.h"

namespace paceline::cuda {
namespace {

/// An array at a cut, which travels through the host as it is, be it fp32 or bf16.
class Crossing {
 public:
  Crossing() = default;
  Crossing(Arena& arena, Values on_card, const Shape& shape, int samples)
      : on_card_(on_card), sample_size_(on_card ? shape.size() : 0) {
    host_ = arena.take<float>(floats(samples), Memory::kPinned);
  }

  std::span<float> host(int64_t samples) const {
    return {host_, static_cast<size_t>(floats(samples))};
  }

  void upload(Card& card, int samples) const {
    if (floats(samples) > 0) card.upload(on_card_.data, host_, host(samples).size_bytes());
  }
  void download(Card& card, int samples) const {
    if (floats(samples) > 0) card.download(host_, on_card_.data, host(samples).size_bytes());
  }

 private:
  int64_t floats(int64_t samples) const {
    return divide_up(samples * sample_size_, on_card_.bf16 ? 2 : 1);
  }

  Values on_card_;
  int64_t sample_size_ = 0;
  float* host_ = nullptr;
};

class CardStage final : public Stage {
 public:
  CardStage(Model& model, const ResidentData& data, Range nodes)
      : model_(model),
        data_(data),
        executor_(model, Mode::kTraining, nodes),
        feed_(model.arena, model.network, 1, executor_.samples()),
        is_last_(nodes.end == std::ssize(executor_.graph())) {
    if (nodes.begin > 0) input_ = cut_after(nodes.begin - 1);
    if (!is_last_) output_ = cut_after(nodes.end - 1);
  }

  std::span<float> values(End end, int64_t samples) override { return at(end).value.host(samples); }
  std::span<float> gradients(End end, int64_t samples) override {
    return at(end).gradient.host(samples);
  }

  Tally forward(const Batch& batch, Reducer* reducer) override {
    Card& card = *model_.card;
    model_.parameters.weights_to_card(model_.queue, /*tracks=*/true);
    const Context context = context_with(model_.queue, feed_, batch, reducer);
    const auto queue_pass = [&](Run) {
      input_.value.upload(card, context.samples);
      executor_.forward(context);
      output_.value.download(card, context.samples);
    };
    const Step step{batch};
    const Run run(&step, 1);
    if (is_last_) return feed_.process(card, {&run, 1}, {data_}, queue_pass).front();
    feed_.send(card, run, {data_});
    queue_pass(run);
    card.finish();
    return {};
  }

  /// The feed still holds the batch of the forward pass.
  void backward(const Batch& batch, Reducer* reducer) override {
    Card& card = *model_.card;
    const Context context = context_with(model_.queue, feed_, batch, reducer);
    output_.gradient.upload(card, context.samples);
    executor_.backward(context);
    input_.gradient.download(card, context.samples);
    model_.parameters.gradients_to_host(card);
    card.finish();
  }

 private:
  struct Boundary {
    Crossing value;
    Crossing gradient;
  };

  Boundary cut_after(int64_t node) const {
    const Port& port = executor_.port(node);
    return {{model_.arena, port.value, port.shape, executor_.samples()},
            {model_.arena, port.gradient, port.shape, executor_.samples()}};
  }

  const Boundary& at(End end) const { return end == End::kInput ? input_ : output_; }

  Model& model_;
  const ResidentData& data_;
  Executor executor_;
  Feed feed_;
  bool is_last_;
  Boundary input_;
  Boundary output_;
};

}  // namespace

std::unique_ptr<Stage> make_stage(Model& model, const ResidentData& data, Range pieces) {
  return std::make_unique<CardStage>(model, data, nodes_of(model.network, pieces));
}

}  // namespace paceline::cuda
