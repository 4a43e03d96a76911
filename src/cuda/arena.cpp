#include "cuda/arena.h"

#include "base/error.h"

namespace paceline::cuda {

Values Arena::values(int64_t pixels, int channels, bool bf16) {
  if (pixels > kMaxArraySize / channels) {
    reject("on a card, a layer can have at most {} values in a batch; use a smaller batch size",
           kMaxArraySize);
  }
  // Whole floats, as which a pipeline sends them.
  return {take<float>(divide_up(pixels * channels, bf16 ? 2 : 1)), channels, bf16};
}

Values Arena::copy_of(std::span<const float> numbers) {
  const Values copy = values(1, static_cast<int>(numbers.size()));
  if (!copy) return copy;
  card_->upload(copy.data, numbers.data(), numbers.size_bytes());
  card_->finish();
  return copy;
}

void* Arena::take_bytes(Memory memory, size_t bytes) {
  bytes_[static_cast<int>(memory)] += static_cast<double>(bytes);
  if (card_ == nullptr || bytes == 0) return nullptr;
  return taken_.emplace_back(card_->allocate(memory, bytes)).get();
}

}  // namespace paceline::cuda
