#pragma once

#include <array>
#include <span>

#include "cuda/queue.h"
#include "cuda/storage.h"

namespace paceline::cuda {

/// An array that is both on the host and on the card, and is copied only to a side that is behind.
class Mirror {
 public:
  Mirror() = default;
  /// The host's side is ahead.
  Mirror(std::span<float> host, float* on_card) : host_(host), on_card_(on_card) {}

  std::span<float> host() const { return host_; }
  float* on_card() const { return on_card_; }

  /// Each queues any copy that is needed. The host is taken to change what it has got.
  void to_host(Card& card);
  /// Returns whether it copies.
  bool to_card(Card& card);
  void note_change_on_card() { ahead_ = Side::kCard; }

 private:
  enum class Side { kNeither, kHost, kCard };

  std::span<float> host_;
  float* on_card_ = nullptr;
  Side ahead_ = Side::kHost;
};

/// A model's weights, gradients and optimizer state. They stay on the card while it trains, and
/// strategies and files get them through copies on the host.
class Parameters {
 public:
  Parameters(const Network& network, const Options& options, Arena& arena);

  const Storage& storage() const { return storage_; }

  // On the card, for tensor number `index`, as pixels of so many channels.
  Values weights(int index, int channels) const;
  Values rounded_weights(int index, int channels) const;
  Values gradients(int index, int channels) const;
  std::span<float> all_gradients() const { return {gradients_, host_gradients_.size()}; }

  /// See Learner::weights.
  std::span<float> weights_to_host(Card& card);
  /// Before any pass. `tracks` is whether that will move the running statistics.
  void weights_to_card(Queue& queue, bool tracks);

  std::span<float> host_gradients() const { return host_gradients_; }
  void gradients_to_host(Card& card) const;
  void gradients_to_card(Card& card) const;

  /// After weights_to_card, and before any updates with this one's state. Returns the state's two
  /// slots on the card.
  std::array<float*, 2> state_to_card(Card& card, const Update& update);
  /// By the step's update. `clips` is whether that limits the gradient's length.
  void queue_update(Queue& queue, const StepRecord* step, bool clips) const;

 private:
  Arena& arena_;
  Storage storage_;
  std::span<float> host_weights_;
  float* weights_;
  /// For the libraries, if they multiply in bf16.
  uint16_t* rounded_ = nullptr;
  /// The two parts of the weights.
  Mirror trainable_;
  Mirror tracked_;
  std::span<float> host_gradients_;
  float* gradients_ = nullptr;
  std::array<Mirror, 2> state_;
  double* squares_;
};

}  // namespace paceline::cuda
