#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "parallel/strategy.h"

namespace paceline {

/// What a strategy remembers, of all workers.
struct EnsembleState {
  int workers = 1;
  /// In the canonical layout, as "NAME.TENSOR" or "RANK.NAME.TENSOR".
  Tensors tensors;
  /// Worker by worker.
  std::vector<int64_t> counters;
};

/// Throws InputError, with counts that would do, unless the stages divide the workers.
void require_whole_pipelines(int workers, int stages);

/// Throws InputError unless the recipe's strategy can run on so many workers and stages.
void require_workable(const Settings& settings, int workers, int stages, int smallest_batch);

/// Whether the result depends on how many steps a call has: at its end, a server that does not keep
/// the workers in step waits for them all.
bool depends_on_chunks(const ParallelSettings& settings);

/// Whether every step applies the exact sum of the workers' gradients.
bool sums_plainly(const ParallelSettings& settings);

/// The most steps that an ensemble should get in one call, if a lone worker would get `alone`.
int64_t shared_chunk_steps(const ParallelSettings& settings, int workers, int64_t alone);

/// Whether the strategy has anything to do.
bool needs_ensemble(const ParallelSettings& settings, int workers);

/// Makes all the workers look like one learner, which is the same on each of them. So every worker
/// runs the whole training loop, and comes to the same decisions. For that, all must make the same
/// calls in the same order: even `weights` may need the others.
class Ensemble final : public Learner {
 public:
  /// Starts from the first worker's weights.
  explicit Ensemble(const Worker& worker);

  /// The steps are those of all workers, and so are their tallies and guesses.
  std::vector<Tally> train(std::span<const Step> steps) override;
  /// Each worker takes a share of the rows, and all get every result.
  void infer(const Dataset& data, std::span<const uint32_t> rows, std::span<float> logits) override;
  std::span<float> weights() override;

  /// Only the first worker gets the tensors.
  EnsembleState save();
  /// `state` is read on the first worker. Call it after the model's weights and the optimizer's
  /// state are in place. Throws InputError there if the strategy needs another count of workers.
  void restore(EnsembleState state);

  Communicator& peers() const { return peers_; }
  const Strategy& strategy() const { return *strategy_; }
  /// Means over the steps so far, of all workers' traffic and of this worker's time.
  Usage usage_per_step();

  // These are this worker's own learner's.
  const std::vector<TensorSlot>& slots() const override { return own_.slots(); }
  std::span<float> gradients() override { return own_.gradients(); }
  Tally gradient(const Batch& batch, Reducer* reducer) override {
    return own_.gradient(batch, reducer);
  }
  void pack_slot(size_t slot, std::span<const float> canonical,
                 std::span<float> own) const override {
    own_.pack_slot(slot, canonical, own);
  }
  void unpack_slot(size_t slot, std::span<const float> own,
                   std::span<float> canonical) const override {
    own_.unpack_slot(slot, own, canonical);
  }

 private:
  void settle();
  void share_results(std::span<const Step> steps, std::span<Tally> tallies);
  void require_agreement();
  std::vector<StateArray> state_arrays();
  void restore_array(const StateArray& array, Tensors& saved, bool same_workers);

  Worker worker_;
  Communicator& peers_;
  Learner& own_;
  std::unique_ptr<Strategy> strategy_;
  /// The learner holds the model, and `drifted_` this worker's weights if they differ from it.
  bool settled_ = true;
  std::vector<float> drifted_;
  Usage usage_;
  int64_t steps_ = 0;
};

}  // namespace paceline
