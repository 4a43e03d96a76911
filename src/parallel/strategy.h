#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "comm/communicator.h"
#include "learner/learner.h"
#include "paceline/parallel.h"
#include "recipe/settings.h"

namespace paceline {

/// What one worker's strategy works with, all borrowed. Every worker starts with the same weights.
struct Worker {
  const ParallelSettings& settings;
  Communicator& peers;
  Learner& learner;
  const Optimizer& optimizer;
  int stages = 1;
  /// The fewest samples that a batch norm can take, if it sees no others'.
  int smallest_batch = 1;

  /// The part of the learner's weights that has gradients.
  std::span<float> trainable() const { return learner.weights().first(learner.gradients().size()); }
};

/// An array that a strategy carries from step to step, in the layout of the learner's weights.
struct StateArray {
  enum class Scope {
    /// The first worker's stands for all.
    kShared,
    kOwn,
  };

  std::string name;
  std::span<float> values;
  Scope scope = Scope::kShared;
};

/// One way for workers to train one model. Every worker calls each method at the same point.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// For the log: what it does, with its defaults worked out.
  virtual std::string describe() const = 0;

  /// `steps` are those of all workers together. Adds this worker's samples to each one's tally.
  virtual void train(std::span<const Step> steps, std::span<Tally> tallies) = 0;

  /// Puts the model into the learner's weights, alike on every worker, and completes `state`.
  virtual void settle() {}

  /// Whether each worker's weights go their own way. They are then saved before `settle`, and put
  /// back before `train`, so that looking at the model never changes training.
  virtual bool drifts() const { return false; }

  virtual std::vector<StateArray> state() { return {}; }
  /// This worker's, which are saved too. Every worker has equally many. With another
  /// count of workers, each resumes with the first's.
  virtual std::span<int64_t> counters() { return {}; }

  /// On the first worker.
  virtual std::optional<Staleness> staleness() const { return std::nullopt; }
};

// Each throws InputError if its settings do not suit the workers or the learner.

std::unique_ptr<Strategy> make_allreduce(const Worker& worker);
std::unique_ptr<Strategy> make_pipeline(const Worker& worker);
std::unique_ptr<Strategy> make_parameter_server(const Worker& worker);
std::unique_ptr<Strategy> make_elastic(const Worker& worker);
std::unique_ptr<Strategy> make_block_momentum(const Worker& worker);

// What strategies share.

/// Part `index` of `parts`, whose gradients add up to the whole batch's. Those past the last part
/// are empty.
Batch part_of(const Batch& whole, int64_t index, int64_t parts);

/// The most parts, up to `wanted`, that each have `smallest` samples.
int64_t parts_in(const Batch& whole, int64_t wanted, int smallest);

/// The most samples that a learner gets at once, out of batches of at most `batch_size`.
int largest_part(const ParallelSettings& settings, int workers, int stages, int batch_size,
                 int smallest);

/// In a pipeline.
int64_t micro_batch_count(const ParallelSettings& settings, int stages);

/// Steps of one round, which is `period` steps long.
struct RoundPart {
  std::span<const Step> steps;
  int64_t own_samples = 0;
  /// Whether the workers now meet.
  bool ends_round = false;
};

/// Trains on this worker's parts of `steps` as if there were no others, and adds to their tallies.
/// It pauses at the end of each round, and of `steps`.
void train_in_rounds(const Worker& worker, std::span<const Step> steps, std::span<Tally> tallies,
                     const std::function<void(const RoundPart&)>& after_each);

/// The optimizer's state, as each worker's own.
std::vector<StateArray> own_optimizer_state(const Worker& worker);

void average(Communicator& peers, std::span<float> values);

/// Gives batch norm the statistics of all `peers`, and leaves gradients where they are.
class StatisticsReducer : public Reducer {
 public:
  explicit StatisticsReducer(Communicator& peers) : peers_(peers) {}

  void sum(std::span<double> values) override { peers_.sum(values); }
  void ready(std::span<float> /*bucket*/) override {}

 private:
  Communicator& peers_;
};

/// Throws RunError if it would be larger than kMaxMessageBytes.
std::shared_ptr<const Bytes> make_message(std::span<const float> values);

/// A message's values, which a vector's allocation is aligned for.
inline std::span<const float> values_of(const Received& message) {
  return {reinterpret_cast<const float*>(message.content.data()),
          message.content.size() / sizeof(float)};
}

/// Waits for a message from one sender, of exactly that size.
void receive_values(Communicator& peers, int sender, int tag, std::span<float> values);

}  // namespace paceline
