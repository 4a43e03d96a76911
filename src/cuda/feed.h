#pragma once

#include <array>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "cuda/arena.h"
#include "cuda/options.h"
#include "learner/learner.h"

namespace paceline::cuda {

/// The card's copies of the data sets that fit.
class ResidentData {
 public:
  ResidentData() = default;
  ResidentData(Card* card, Arena& arena, const Options& options);

  /// Null if it has no copy.
  const void* find(const Dataset* data) const;

 private:
  std::map<const Dataset*, const void*> copies_;
};

/// Steps that go to the card together. They have the same size, data, class weights and groups.
using Run = std::span<const Step>;

/// Carries runs to a window at a fixed place on the card, each with one copy, and their results
/// back. The host packs one run while the card works on the last.
class Feed {
 public:
  /// For runs of so many steps, of up to so many samples.
  Feed(Arena& arena, const Network& network, int steps, int samples);

  /// Of step number `index` in any run of that size.
  StepSlot slot(size_t index, int samples) const;

  /// What a run's records point to on the card, besides the window.
  struct Sources {
    const ResidentData& data;
    /// The optimizer's. Only a step with an update needs it.
    std::array<float*, 2> state{};
    int trainable_size = 0;
  };

  /// Queues the copy. Wait for it before the next call but one.
  void send(Card& card, Run run, const Sources& sources);

  /// Sends each run, and calls `queue_work` for it, which must end in a loss for each step. Returns
  /// their tallies, and writes their guesses.
  std::vector<Tally> process(Card& card, std::span<const Run> runs, const Sources& sources,
                             const std::function<void(Run)>& queue_work);

 private:
  /// The host's side of one run.
  struct Staging {
    std::byte* window = nullptr;
    SampleResult* results = nullptr;
    std::shared_ptr<void> samples;
  };

  size_t step_offset(size_t index, int samples) const;
  StepRecord pack_shared(const Staging& staging, const Step& first, const Sources& sources) const;
  void pack_step(const Staging& staging, size_t index, const Step& step, StepRecord record,
                 bool resident) const;
  void send_samples(Card& card, Staging& staging, Run run);

  int most_samples_;
  /// The window has the groups, then the class weights, then each step's record and samples.
  size_t class_weights_offset_;
  size_t steps_offset_;
  std::byte* window_;
  SampleResult* results_;
  std::array<Staging, 2> stagings_;
  size_t turn_ = 0;
  /// For data that is not on the card. These, and the stagings', grow as needed.
  std::shared_ptr<void> samples_;
  size_t samples_bytes_ = 0;
};

/// The most steps, up to those asked for, that keep a Feed's memory modest.
int longest_run(const Network& network, const Options& options);

}  // namespace paceline::cuda
