#include "parallel/ensemble.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/checksum.h"
#include "base/error.h"
#include "base/finite.h"
#include "base/log.h"

namespace paceline {
namespace {

/// Apart from the strategies' tags.
constexpr int kStateTag = 100;

std::unique_ptr<Strategy> make_strategy(const Worker& worker) {
  if (worker.stages > 1) return make_pipeline(worker);
  // In the order of StrategyType.
  constexpr std::array kMakers{make_allreduce, make_parameter_server, make_elastic,
                               make_block_momentum};
  return kMakers[static_cast<int>(worker.settings.strategy)](worker);
}

std::string prefix_of(const StateArray& array, int rank) {
  return array.scope == StateArray::Scope::kOwn ? fmt::format("{}.{}.", rank, array.name)
                                                : array.name + ".";
}

}  // namespace

void require_whole_pipelines(int workers, int stages) {
  if (workers % stages == 0) return;
  std::vector<int> divisors;
  for (int divisor = 1; divisor <= workers; ++divisor) {
    if (workers % divisor == 0) divisors.push_back(divisor);
  }
  const int fewer = workers / stages * stages;
  reject("{} workers do not make whole pipelines of {} stages. Use {}{} workers, or --stages {}",
         workers, stages, fewer > 0 ? fmt::format("{} or ", fewer) : "", fewer + stages,
         fmt::join(divisors, " or "));
}

void require_workable(const Settings& settings, int workers, int stages, int smallest_batch) {
  const ParallelSettings& parallel = settings.parallel;
  const bool is_allreduce = parallel.strategy == StrategyType::kAllReduce;
  require_whole_pipelines(workers, stages);
  if (stages > 1 && !sums_plainly(parallel)) {
    reject("--stages needs the strategy allreduce, without one_bit or staleness");
  }
  for (const auto& [epoch, batch_size] : settings.train.batch_size.changes) {
    if (is_allreduce || batch_size >= workers * smallest_batch) continue;
    reject("train.batch_size is {} over all workers, but {} needs at least {} for each of the {}",
           batch_size, name_of(parallel.strategy), smallest_batch, workers);
  }
}

bool depends_on_chunks(const ParallelSettings& settings) {
  return settings.strategy == StrategyType::kParameterServer && settings.sync != Sync::kHard;
}

bool sums_plainly(const ParallelSettings& settings) {
  return settings.strategy == StrategyType::kAllReduce && !settings.one_bit &&
         settings.staleness == 0;
}

int64_t shared_chunk_steps(const ParallelSettings& settings, int workers, int64_t alone) {
  // Workers wait for each other after each call, which these strategies are there to avoid.
  constexpr int64_t kLeastOverlappingSteps = 16;
  constexpr int64_t kMostSteps = 4096;
  const bool overlaps = settings.staleness > 0 || depends_on_chunks(settings);
  return std::clamp<int64_t>(alone * workers, overlaps ? kLeastOverlappingSteps : 1, kMostSteps);
}

bool needs_ensemble(const ParallelSettings& settings, int workers) {
  return workers > 1 || settings.strategy != StrategyType::kAllReduce || settings.staleness > 0;
}

Ensemble::Ensemble(const Worker& worker)
    : worker_(worker), peers_(worker.peers), own_(worker.learner) {
  const std::span<float> weights = own_.weights();
  if (static_cast<int64_t>(weights.size_bytes()) > kMaxMessageBytes) {
    reject("several workers can train at most {} parameters", kMaxMessageBytes / sizeof(float));
  }
  peers_.broadcast(std::as_writable_bytes(weights), 0);
  strategy_ = make_strategy(worker);
  if (strategy_->drifts()) drifted_.assign(weights.begin(), weights.end());
}

std::vector<Tally> Ensemble::train(std::span<const Step> steps) {
  if (std::exchange(settled_, false)) std::ranges::copy(drifted_, own_.weights().begin());
  const Usage before = peers_.usage();
  for (const Step& step : steps) std::ranges::fill(step.batch.guesses, 0);
  std::vector<Tally> tallies(steps.size());
  strategy_->train(steps, tallies);
  log::parallel.debug(fmt::format("{} samples in the {} steps from step {}",
                                  total_of(tallies).samples, steps.size(),
                                  steps.front().facts.step + 1));
  share_results(steps, tallies);
  const Usage after = peers_.usage();
  usage_.seconds += after.seconds - before.seconds;
  usage_.bytes += after.bytes - before.bytes;
  usage_.messages += after.messages - before.messages;
  steps_ += std::ssize(steps);
  return tallies;
}

/// Tallies are added up here, in the order of the ranks. MPI's order depends on the length, and so
/// would make the metrics depend on the chunks.
void Ensemble::share_results(std::span<const Step> steps, std::span<Tally> tallies) {
  std::vector<Tally> all(tallies.size() * peers_.size());
  peers_.gather_all(std::as_bytes(tallies), std::as_writable_bytes(std::span(all)));
  std::ranges::fill(tallies, Tally{});
  for (size_t index = 0; index < all.size(); ++index) tallies[index % tallies.size()] += all[index];

  std::vector<float> guesses;
  for (const Step& step : steps)
    guesses.insert(guesses.end(), step.batch.guesses.begin(), step.batch.guesses.end());
  if (guesses.empty()) return;
  peers_.sum(guesses);
  auto next = guesses.begin();
  for (const Step& step : steps) {
    for (int32_t& guess : step.batch.guesses) guess = static_cast<int32_t>(*next++);
  }
}

void Ensemble::infer(const Dataset& data, std::span<const uint32_t> rows, std::span<float> logits) {
  settle();
  const size_t classes = logits.size() / rows.size();
  const Range share = share_of(std::ssize(rows), peers_.rank(), peers_.size());
  std::ranges::fill(logits, 0);
  if (share.size() > 0)
    own_.infer(data, rows.subspan(share.begin, share.size()),
               logits.subspan(share.begin * classes, share.size() * classes));
  peers_.sum(logits);
}

std::span<float> Ensemble::weights() {
  settle();
  return own_.weights();
}

void Ensemble::settle() {
  if (std::exchange(settled_, true)) return;
  std::copy_n(own_.weights().begin(), drifted_.size(), drifted_.begin());
  strategy_->settle();
  require_agreement();
}

/// Workers that had drifted apart unseen would report the scores of no model that is saved.
void Ensemble::require_agreement() {
  const std::span<const float> weights = own_.weights();
  // The bits of a NaN may differ, and divergence has a better message.
  const std::vector<uint32_t> sums =
      gather_values(peers_, all_finite(weights) ? Checksum().add(weights).value() : 0);
  const auto other = std::ranges::find_if(sums, [&](uint32_t sum) { return sum != sums.front(); });
  if (other != sums.end()) {
    fail(
        "the weights of worker {} differ from those of worker 0, though both made the same "
        "updates; is its memory faulty?",
        other - sums.begin());
  }
}

std::vector<StateArray> Ensemble::state_arrays() {
  std::vector<StateArray> arrays = strategy_->state();
  arrays.push_back({"weights", drifted_, StateArray::Scope::kOwn});
  std::erase_if(arrays, [](const StateArray& array) {
    return array.scope == StateArray::Scope::kOwn && array.values.empty();
  });
  return arrays;
}

EnsembleState Ensemble::save() {
  settle();
  const std::span<const int64_t> counters = strategy_->counters();
  EnsembleState saved{peers_.size(), {}, std::vector<int64_t>(counters.size() * peers_.size())};
  peers_.gather_all(std::as_bytes(counters), std::as_writable_bytes(std::span(saved.counters)));
  for (const StateArray& array : state_arrays()) {
    const bool is_own = array.scope == StateArray::Scope::kOwn;
    if (peers_.rank() > 0) {
      if (is_own) peers_.send(0, kStateTag, make_message(array.values));
      continue;
    }
    add_prefixed(saved.tensors, prefix_of(array, 0), unpack(array.values));
    for (int rank = 1; is_own && rank < peers_.size(); ++rank) {
      add_prefixed(saved.tensors, prefix_of(array, rank),
                   unpack(values_of(peers_.receive({&rank, 1}, kStateTag))));
    }
  }
  return saved;
}

void Ensemble::restore(EnsembleState state) {
  const bool is_first = peers_.rank() == 0;
  if (is_first && state.workers != peers_.size() &&
      worker_.settings.strategy != StrategyType::kAllReduce) {
    reject("it is of {} workers, not {}, and {} resumes only with as many", state.workers,
           peers_.size(), name_of(worker_.settings.strategy));
  }
  const bool same_workers = holds_on_any(peers_, is_first && state.workers == peers_.size());
  const std::span<int64_t> counters = strategy_->counters();
  state.counters.resize(counters.size() * peers_.size());
  peers_.broadcast(std::as_writable_bytes(std::span(state.counters)), 0);
  std::ranges::copy(
      std::span(state.counters)
          .subspan(same_workers ? counters.size() * peers_.rank() : 0, counters.size()),
      counters.begin());
  for (const StateArray& array : state_arrays()) restore_array(array, state.tensors, same_workers);
}

/// With another count of workers, their own arrays, which under allreduce are residuals, stay zero.
void Ensemble::restore_array(const StateArray& array, Tensors& saved, bool same_workers) {
  const bool is_first = peers_.rank() == 0;
  const auto take = [&](int rank) {
    pack(take_prefixed(saved, prefix_of(array, rank)), array.values);
  };
  if (array.scope == StateArray::Scope::kShared) {
    if (is_first) take(0);
    // A server's arrays are on the first worker alone.
    if (!holds_on_any(peers_, array.values.empty()))
      peers_.broadcast(std::as_writable_bytes(array.values), 0);
  } else if (same_workers && is_first) {
    for (int rank = peers_.size() - 1; rank >= 0; --rank) {
      take(rank);
      if (rank > 0) peers_.send(rank, kStateTag, make_message(array.values));
    }
  } else if (same_workers) {
    receive_values(peers_, 0, kStateTag, array.values);
  }
}

Usage Ensemble::usage_per_step() {
  std::array totals{usage_.bytes, usage_.messages};
  peers_.sum(std::span<double>(totals));
  const auto steps = static_cast<double>(std::max<int64_t>(steps_, 1));
  return {usage_.seconds / steps, totals[0] / steps, totals[1] / steps};
}

}  // namespace paceline
