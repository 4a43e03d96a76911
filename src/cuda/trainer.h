#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "cuda/executor.h"
#include "cuda/feed.h"
#include "learner/profile.h"

namespace paceline::cuda {

/// Makes a Context whose sums go through the host, if there is a `reducer`.
Context context_with(Queue& queue, const Feed& feed, const Batch& batch, Reducer* reducer);

/// Runs training steps. The methods are those of CardLearner.
class Trainer {
 public:
  /// Both must outlive it. The data is not looked at until the first step.
  Trainer(Model& model, const ResidentData& data);

  const Executor& executor() const { return executor_; }

  std::vector<Tally> train(std::span<const Step> steps);
  void rehearse(const Step& step);
  Tally gradient(const Batch& batch, Reducer* reducer);
  void apply(const Update& update);
  std::vector<OpProfile> profile(std::span<const Step> steps);

 private:
  /// Steps with the same form have the same launches.
  struct Form {
    int samples;
    /// With it, all workers change form at the same steps, and so capture alike, as NCCL needs.
    int64_t global_size;
    bool clips;

    explicit Form(const Step& step);
    auto operator<=>(const Form&) const = default;  // NOLINT(modernize-use-nullptr): it sees "< 0".
  };

  Feed::Sources prepare_to_update(const Update& update);
  std::vector<Run> cut_into_runs(std::span<const Step> steps) const;
  void queue_run(Run run);
  void queue_step(const Form& form, size_t index);
  Replay& replay_of(const Form& form, size_t steps);

  Model& model_;
  const ResidentData& data_;
  Executor executor_;
  size_t longest_run_;
  Feed feed_;
  /// A form's first step is not captured, since libraries choose and load their kernels in it.
  std::set<Form> tried_;
  std::map<std::pair<Form, size_t>, std::unique_ptr<Replay>> replays_;
};

}  // namespace paceline::cuda
