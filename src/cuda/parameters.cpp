#include "cuda/parameters.h"

#include <algorithm>
#include <utility>

namespace paceline::cuda {
namespace {

std::span<float> host_zeros(Arena& arena, size_t count) {
  auto* values = arena.take<float>(static_cast<int64_t>(count), Memory::kPinned);
  if (values == nullptr) return {};
  std::fill_n(values, count, 0);
  return {values, count};
}

}  // namespace

void Mirror::to_host(Card& card) {
  if (std::exchange(ahead_, Side::kHost) == Side::kCard && !host_.empty())
    card.download(host_.data(), on_card_, host_.size_bytes());
}

bool Mirror::to_card(Card& card) {
  if (ahead_ != Side::kHost || host_.empty()) return false;
  card.upload(on_card_, host_.data(), host_.size_bytes());
  ahead_ = Side::kNeither;
  return true;
}

Parameters::Parameters(const Network& network, const Options& options, Arena& arena)
    : arena_(arena),
      storage_(network),
      host_weights_(host_zeros(arena, storage_.size())),
      weights_(arena.take<float>(storage_.size())),
      squares_(arena.take<double>(1)) {
  const size_t trainable = storage_.trainable_size();
  if (!host_weights_.empty()) {
    trainable_ = {host_weights_.first(trainable), weights_};
    tracked_ = {host_weights_.subspan(trainable), weights_ + trainable};
  }
  if (options.batch_size == 0) return;
  host_gradients_ = host_zeros(arena, trainable);
  gradients_ = arena.zeros<float>(storage_.trainable_size());
  if (options.precision == Precision::kBf16) rounded_ = arena.take<uint16_t>(storage_.size());
}

Values Parameters::weights(int index, int channels) const {
  return {weights_ + storage_.slots()[index].offset, channels};
}

Values Parameters::rounded_weights(int index, int channels) const {
  return {rounded_ + storage_.slots()[index].offset, channels, true};
}

Values Parameters::gradients(int index, int channels) const {
  return {gradients_ + storage_.slots()[index].offset, channels};
}

std::span<float> Parameters::weights_to_host(Card& card) {
  trainable_.to_host(card);
  tracked_.to_host(card);
  for (Mirror& slot : state_) slot.to_host(card);
  card.finish();
  return host_weights_;
}

void Parameters::weights_to_card(Queue& queue, bool tracks) {
  tracked_.to_card(queue.card());
  if (trainable_.to_card(queue.card()) && rounded_ != nullptr)
    queue.launch(Transfer{storage_.size(), {weights_}, {{rounded_, 1, true}}});
  if (tracks) tracked_.note_change_on_card();
}

void Parameters::gradients_to_host(Card& card) const {
  if (!host_gradients_.empty())
    card.download(host_gradients_.data(), gradients_, host_gradients_.size_bytes());
}

void Parameters::gradients_to_card(Card& card) const {
  if (!host_gradients_.empty())
    card.upload(gradients_, host_gradients_.data(), host_gradients_.size_bytes());
}

std::array<float*, 2> Parameters::state_to_card(Card& card, const Update& update) {
  const std::array host{update.first, update.second};
  const size_t size = storage_.trainable_size();
  std::array<float*, 2> on_card{};
  for (const int slot : {0, 1}) {
    if (host[slot] == nullptr) continue;
    Mirror& mirror = state_[slot];
    on_card[slot] = mirror.on_card() != nullptr ? mirror.on_card() : arena_.take<float>(size);
    if (mirror.host().data() != host[slot]) mirror = {{host[slot], size}, on_card[slot]};
    mirror.to_card(card);
    mirror.note_change_on_card();
  }
  trainable_.note_change_on_card();
  return on_card;
}

void Parameters::queue_update(Queue& queue, const StepRecord* step, bool clips) const {
  const int count = storage_.trainable_size();
  if (clips) queue.launch(GradientSquares{count, gradients_, step, squares_});
  queue.launch(UpdateWeights{
      count, weights_, gradients_, step, clips ? squares_ : nullptr, {rounded_, 1, true}});
}

}  // namespace paceline::cuda
