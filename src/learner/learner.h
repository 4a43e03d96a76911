#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/team.h"
#include "base/tensor.h"
#include "data/dataset.h"
#include "learner/reducer.h"
#include "optim/optimizer.h"

namespace paceline {

/// One learner's part of a step's samples.
struct Batch {
  const Dataset* data = nullptr;
  std::span<const uint32_t> rows;
  /// The epoch, and the place in it of the first row. Random numbers are a function of these.
  int64_t epoch = 0;
  int64_t position = 0;
  /// The step's samples over all learners. The loss is their mean, so peers' gradients add up.
  int64_t global_size = 0;
  /// Unless empty, it gets the class that the net takes each row for.
  std::span<int32_t> guesses;
  /// Unless empty, the loss is a weighted mean, over the weights of all those samples' labels.
  std::span<const float> class_weights;
  double global_weight = 0;

  /// Makes its own rows all that the loss is the mean of.
  void stand_alone();
};

/// Sums over samples.
struct Tally {
  int64_t samples = 0;
  int64_t correct = 0;
  double loss = 0;

  /// 0 without samples.
  double mean_loss() const { return samples > 0 ? loss / static_cast<double>(samples) : 0; }

  Tally& operator+=(const Tally& other) {
    samples += other.samples;
    correct += other.correct;
    loss += other.loss;
    return *this;
  }
};

Tally total_of(std::span<const Tally> tallies);

struct Step {
  Batch batch;
  Update update;
  /// What the update was made from, for a strategy that makes its own.
  StepFacts facts;
};

/// One worker's run of layers in a pipeline, for one micro-batch at a time. Its arrays are in a
/// layout of the back end's choice, in which a stage's output is the next one's input.
class Stage {
 public:
  enum class End { kInput, kOutput };

  virtual ~Stage() = default;

  /// At that end, for so many samples. Empty at the ends of the net, and where no gradient flows.
  virtual std::span<float> values(End end, int64_t samples) = 0;
  virtual std::span<float> gradients(End end, int64_t samples) = 0;

  /// The tally is the last stage's.
  virtual Tally forward(const Batch& batch, Reducer* reducer) = 0;
  /// Leaves the gradients of its own tensors in the learner's.
  virtual void backward(const Batch& batch, Reducer* reducer) = 0;
};

/// A run of layers that a pipeline cannot cut.
struct Piece {
  /// Its first layer, such as "3 conv".
  std::string name;
  /// In any unit.
  double cost = 0;
  /// Indices into Learner::slots().
  std::vector<int> slots;
};

/// Where one tensor lies in a learner's flat arrays.
struct TensorSlot {
  std::string name;
  /// In the canonical layout.
  std::vector<int64_t> shape;
  size_t offset = 0;
  /// Includes any padding of the learner's own layout.
  size_t size = 0;
  /// Factors on the optimizer's.
  double rate_multiplier = 1;
  double decay_multiplier = 1;
};

/// Computes gradients and predictions for one model. It is all that the training loop and the
/// parallel strategies know of a back end. One thread uses it at a time.
///
/// The flat arrays are in a layout of the learner's choice: trainable tensors first, then those
/// that are only tracked, such as batch norm's running statistics.
class Learner {
 public:
  virtual ~Learner() = default;

  virtual const std::vector<TensorSlot>& slots() const = 0;

  /// All tensors. The caller may change them until its next call on the learner. So it is with the
  /// state that the last update pointed to, which a learner on a card brings back only here.
  virtual std::span<float> weights() = 0;

  /// As long as the trainable part of the weights. Only `gradient` fills it.
  virtual std::span<float> gradients() = 0;

  /// Runs the forward and backward pass, and leaves the result in gradients().
  virtual Tally gradient(const Batch& batch, Reducer* reducer) = 0;

  /// Writes the last layer's values for each row, with no dropout and with running statistics.
  virtual void infer(const Dataset& data, std::span<const uint32_t> rows,
                     std::span<float> logits) = 0;

  /// Moves the weights by gradients().
  virtual void apply(const Update& update);

  /// `gradient` then `apply` for each step, which a back end may fuse. Returns each step's tally.
  virtual std::vector<Tally> train(std::span<const Step> steps);

  /// Whether `train` itself sums gradients and batch norm's statistics over all the workers. Each
  /// must then give it their part of the same steps.
  virtual bool trains_jointly() const { return false; }

  /// The slots' multipliers, as an Optimizer takes them.
  std::vector<Group> groups() const;

  /// The canonical tensors that lie in `flat`: the weights, gradients or optimizer state.
  Tensors unpack(std::span<const float> flat) const;

  /// The reverse. `tensors` must have each of them, in its shape.
  void pack(const Tensors& tensors, std::span<float> flat) const;

  /// From the input on. A learner that has none cannot run in a pipeline.
  virtual std::vector<Piece> pieces() const { return {}; }
  /// Works on the learner's weights and gradients, and must not outlive it.
  virtual std::unique_ptr<Stage> make_stage(Range /*pieces*/) { return nullptr; }

  /// Convert slot number `slot` from and to the canonical layout. The defaults copy.
  virtual void pack_slot(size_t slot, std::span<const float> canonical, std::span<float> own) const;
  virtual void unpack_slot(size_t slot, std::span<const float> own,
                           std::span<float> canonical) const;
};

}  // namespace paceline
