#include "learner/custom.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/buffer.h"
#include "base/error.h"
#include "base/unicode.h"
#include "base/wording.h"
#include "data/canonical.h"

namespace paceline {
namespace {

/// A user's learner, and what it starts with.
struct Started {
  std::unique_ptr<CustomLearner> learner;
  Tensors tensors;
  Network network;
};

void require_sound(const Parameter& parameter, const Tensor& tensor) {
  const std::string& name = parameter.name;
  // Files keep other things under these.
  if (name.empty() || !is_utf8(name) || name.starts_with("checkpoint.") || name == "__metadata__" ||
      name.ends_with("num_batches_tracked"))
    reject("a learner's tensor cannot be named \"{}\"", excerpt(name));
  const bool has_sizes = std::ranges::all_of(tensor.shape, [](int64_t size) { return size > 0; });
  if (!has_sizes || parameter.size() != std::ssize(tensor.values)) {
    reject("the learner's tensor {} has the shape [{}], and {} values", excerpt(name),
           fmt::join(tensor.shape, ", "), tensor.values.size());
  }
}

Started start(const LearnerFactory& factory, const ModelSettings& model, Shape input, int classes,
              int64_t seed) {
  Started started{factory({input.sizes(), classes, seed})};
  if (!started.learner) reject("the learner's factory gave no learner");
  started.tensors = started.learner->initial_weights();
  if (started.tensors.empty()) reject("the learner has no weights to train");
  Tensors statistics = started.learner->initial_statistics();
  started.network = network_without_layers(model, input, classes, started.tensors, statistics);
  started.tensors.merge(statistics);
  if (!statistics.empty())
    reject("the learner has {} as both a weight and a statistic",
           excerpt(statistics.begin()->first));
  for (const Parameter& parameter : started.network.parameters)
    require_sound(parameter, started.tensors.at(parameter.name));
  return started;
}

void require_same_tensors(const Network& own, const Network& wanted) {
  const auto shapes_of = [](const Network& network) {
    std::map<std::string, std::string> shapes;
    for (const Parameter& parameter : network.parameters)
      shapes[parameter.name] = fmt::format("[{}]", fmt::join(parameter.shape, ", "));
    return shapes;
  };
  for (const auto& [name, has, needs] : changes_between(shapes_of(own), shapes_of(wanted)))
    reject("the tensor {} is {} in the learner, but {} in the model", excerpt(name), has, needs);
}

class Adapter final : public Learner {
 public:
  Adapter(Started started, const Head& head, Preprocessing preprocessing,
          const AugmentSettings& augment, int64_t seed)
      : own_(std::move(started.learner)),
        head_(head),
        preprocessing_(std::move(preprocessing)),
        augment_(augment),
        seed_(seed) {
    size_t size = 0;
    for (const Parameter& parameter : started.network.parameters) {
      slots_.push_back(
          {parameter.name, parameter.shape, size, static_cast<size_t>(parameter.size())});
      size += parameter.size();
    }
    weights_ = flat_array(size);
    gradients_ = flat_array(started.network.trainable_values());
    pack(started.tensors, weights_.values);
  }

  const std::vector<TensorSlot>& slots() const override { return slots_; }
  std::span<float> weights() override { return weights_.values; }
  std::span<float> gradients() override { return gradients_.values; }

  Tally gradient(const Batch& batch, Reducer* reducer) override {
    std::ranges::fill(gradients_.values, 0);
    const Tally tally = batch.rows.empty() ? Tally() : own_gradient(batch);
    const double share =
        static_cast<double>(tally.samples) / static_cast<double>(batch.global_size);
    for (float& value : gradients_.values) value *= static_cast<float>(share);
    if (reducer == nullptr) return tally;
    average_statistics(*reducer, share);
    reducer->ready(gradients_.values);
    return tally;
  }

  void infer(const Dataset& data, std::span<const uint32_t> rows,
             std::span<float> logits) override {
    // A net of unknown size may need much memory for each sample.
    constexpr size_t kMostRows = 256;
    for (size_t done = 0; done < rows.size(); done += kMostRows) {
      const Batch part{&data, rows.subspan(done, std::min(kMostRows, rows.size() - done))};
      own_->infer({std::ssize(part.rows), read_inputs(part, false)}, weights_.views,
                  logits.subspan(done * head_.classes, part.rows.size() * head_.classes));
    }
  }

 private:
  struct FlatArray {
    std::span<float> values;
    /// They own the values.
    TensorViews views;
  };

  FlatArray flat_array(size_t size) const {
    const auto buffer = std::make_shared<Buffer<float>>(size);
    FlatArray array{buffer->span()};
    for (const TensorSlot& slot : slots_) {
      if (slot.offset < size)
        array.views[slot.name] = {slot.shape, array.values.subspan(slot.offset, slot.size), buffer};
    }
    return array;
  }

  std::span<const float> read_inputs(const Batch& batch, bool distorts) {
    const size_t size = preprocessing_.padded_shape().size();
    inputs_.resize(batch.rows.size() * size);
    for (size_t i = 0; i < batch.rows.size(); ++i) {
      std::optional<Distortion> distortion;
      if (distorts) distortion = draw_distortion(augment_, seed_, batch.epoch, batch.position + i);
      read_canonical(*batch.data, batch.rows[i], preprocessing_, distortion,
                     std::span(inputs_).subspan(i * size, size));
    }
    return inputs_;
  }

  Tally own_gradient(const Batch& batch) {
    const TargetScale scale = head_.target.value_or(TargetScale());
    std::vector<int32_t> labels;
    std::vector<float> targets;
    for (const uint32_t row : batch.rows) {
      if (head_.target) {
        targets.push_back(
            static_cast<float>((batch.data->targets[row] - scale.mean) / scale.deviation));
      } else {
        labels.push_back(batch.data->labels[row]);
      }
    }
    const int64_t count = std::ssize(batch.rows);
    std::vector<float> outputs(count * head_.classes);
    const double loss = own_->gradient({count, read_inputs(batch, augment_.any()), labels, targets},
                                       weights_.views, gradients_.views, outputs);
    return {count, count_correct(outputs, labels, batch.guesses),
            loss * static_cast<double>(count) * scale.deviation * scale.deviation};
  }

  int64_t count_correct(std::span<const float> outputs, std::span<const int32_t> labels,
                        std::span<int32_t> guesses) const {
    int64_t correct = 0;
    for (size_t i = 0; i < labels.size(); ++i) {
      const std::span<const float> row = outputs.subspan(i * head_.classes, head_.classes);
      const auto guess = static_cast<int32_t>(std::ranges::max_element(row) - row.begin());
      if (!guesses.empty()) guesses[i] = guess;
      correct += guess == labels[i] ? 1 : 0;
    }
    return correct;
  }

  /// Workers that sum their gradients must stay alike in all else too.
  void average_statistics(Reducer& reducer, double share) const {
    const std::span<float> statistics = weights_.values.subspan(gradients_.values.size());
    if (statistics.empty()) return;
    std::vector<double> parts(statistics.begin(), statistics.end());
    for (double& part : parts) part *= share;
    reducer.sum(parts);
    std::ranges::copy(parts, statistics.begin());
  }

  std::unique_ptr<CustomLearner> own_;
  Head head_;
  Preprocessing preprocessing_;
  AugmentSettings augment_;
  int64_t seed_;
  std::vector<TensorSlot> slots_;
  FlatArray weights_;
  FlatArray gradients_;
  std::vector<float> inputs_;
};

}  // namespace

Network network_of_custom(const LearnerFactory& factory, const ModelSettings& model, Shape input,
                          int classes, int64_t seed) {
  return start(factory, model, input, classes, seed).network;
}

std::unique_ptr<Learner> make_custom_learner(const LearnerFactory& factory, const Network& network,
                                             const Preprocessing& preprocessing,
                                             const AugmentSettings& augment, int64_t seed) {
  Started started = start(factory, network.model, network.input, network.classes, seed);
  require_same_tensors(started.network, network);
  return std::make_unique<Adapter>(std::move(started), network.head(), preprocessing, augment,
                                   seed);
}

}  // namespace paceline
