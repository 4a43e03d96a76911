#include "cuda/storage.h"

#include "base/error.h"
#include "cuda/card.h"

namespace paceline::cuda {

Storage::Storage(const Network& network)
    : slots_(network.parameters.size()), filters_(slots_.size(), Shape::features(1)) {
  const Graph graph = build_graph(network, Mode::kTraining);
  for (const Node& node : graph) {
    if (node.kind != NodeKind::kConv) continue;
    filters_[node.parameters.front()] = {graph[node.inputs.front().node].shape.channels,
                                         node.window.size.height, node.window.size.width};
  }
  for (const bool trainable : {true, false}) {
    for (size_t index = 0; index < slots_.size(); ++index) {
      const Parameter& parameter = network.parameters[index];
      if (parameter.trainable() != trainable) continue;
      // The bf16 copy has the same offsets.
      const int64_t size = round_up(parameter.size(), kAlignmentBytes / sizeof(uint16_t));
      if (size_ + size > kMaxArraySize)
        reject("on a card, a model can have at most {} parameters", kMaxArraySize);
      slots_[index] = {parameter.name,
                       parameter.shape,
                       static_cast<size_t>(size_),
                       static_cast<size_t>(size),
                       parameter.rate_multiplier,
                       parameter.decay_multiplier};
      size_ += static_cast<int>(size);
    }
    if (trainable) trainable_size_ = size_;
  }
}

template <class Action>
void Storage::for_values(size_t slot, int64_t count, const Action& action) const {
  const Shape& filter = filters_[slot];
  for (int64_t first = 0; first < count; first += filter.size()) {
    for (int64_t pixel = 0; pixel < filter.pixels(); ++pixel) {
      for (int64_t channel = 0; channel < filter.channels; ++channel) {
        action(first + channel * filter.pixels() + pixel,
               first + pixel * filter.channels + channel);
      }
    }
  }
}

void Storage::pack(size_t slot, std::span<const float> canonical, std::span<float> own) const {
  for_values(slot, std::ssize(canonical),
             [&](int64_t from, int64_t to) { own[to] = canonical[from]; });
}

void Storage::unpack(size_t slot, std::span<const float> own, std::span<float> canonical) const {
  for_values(slot, std::ssize(canonical),
             [&](int64_t to, int64_t from) { canonical[to] = own[from]; });
}

}  // namespace paceline::cuda
