#include "learner/learner.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <stdexcept>

namespace paceline {
namespace {

size_t canonical_size(const TensorSlot& slot) {
  return std::accumulate(slot.shape.begin(), slot.shape.end(), size_t{1}, std::multiplies<>());
}

}  // namespace

void Batch::stand_alone() {
  global_size = std::ssize(rows);
  global_weight = 0;
  if (class_weights.empty()) return;
  for (const uint32_t row : rows) global_weight += class_weights[data->labels[row]];
}

Tally total_of(std::span<const Tally> tallies) {
  Tally total;
  for (const Tally& tally : tallies) total += tally;
  return total;
}

void Learner::apply(const Update& update) {
  apply_update(update, weights(), gradients());
}

std::vector<Tally> Learner::train(std::span<const Step> steps) {
  std::vector<Tally> tallies;
  tallies.reserve(steps.size());
  for (const Step& step : steps) {
    tallies.push_back(gradient(step.batch, nullptr));
    apply(step.update);
  }
  return tallies;
}

std::vector<Group> Learner::groups() const {
  std::vector<Group> each;
  each.reserve(slots().size());
  for (const TensorSlot& slot : slots()) {
    each.push_back({slot.offset + slot.size, static_cast<float>(slot.rate_multiplier),
                    static_cast<float>(slot.decay_multiplier)});
  }
  std::ranges::sort(each, {}, &Group::end);
  std::vector<Group> merged;
  for (const Group& group : each) {
    if (!merged.empty() && merged.back().rate == group.rate && merged.back().decay == group.decay) {
      merged.pop_back();
    }
    merged.push_back(group);
  }
  return merged;
}

Tensors Learner::unpack(std::span<const float> flat) const {
  Tensors tensors;
  for (size_t index = 0; index < slots().size(); ++index) {
    const TensorSlot& slot = slots()[index];
    if (slot.offset >= flat.size()) continue;
    Tensor& tensor = tensors[slot.name];
    tensor.shape = slot.shape;
    tensor.values.resize(canonical_size(slot));
    unpack_slot(index, flat.subspan(slot.offset, slot.size), tensor.values);
  }
  return tensors;
}

void Learner::pack(const Tensors& tensors, std::span<float> flat) const {
  for (size_t index = 0; index < slots().size(); ++index) {
    const TensorSlot& slot = slots()[index];
    if (slot.offset >= flat.size()) continue;
    const Tensor& tensor = tensors.at(slot.name);
    if (tensor.shape != slot.shape || tensor.values.size() != canonical_size(slot)) {
      throw std::logic_error(slot.name + " has the wrong shape");
    }
    pack_slot(index, tensor.values, flat.subspan(slot.offset, slot.size));
  }
}

void Learner::pack_slot(size_t /*slot*/, std::span<const float> canonical,
                        std::span<float> own) const {
  std::copy(canonical.begin(), canonical.end(), own.begin());
}

void Learner::unpack_slot(size_t /*slot*/, std::span<const float> own,
                          std::span<float> canonical) const {
  std::copy_n(own.begin(), canonical.size(), canonical.begin());
}

}  // namespace paceline
