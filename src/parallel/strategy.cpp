#include "parallel/strategy.h"

#include <algorithm>
#include <stdexcept>

#include "base/error.h"
#include "base/rounding.h"
#include "base/text.h"

namespace paceline {
namespace {

/// Returns this worker's count of samples.
int64_t train_alone(const Worker& worker, std::span<const Step> steps, std::span<Tally> tallies) {
  std::vector<Step> parts;
  std::vector<Tally*> places;
  for (size_t index = 0; index < steps.size(); ++index) {
    const Batch& whole = steps[index].batch;
    const int64_t count = parts_in(whole, worker.peers.size(), worker.smallest_batch);
    Step own{part_of(whole, worker.peers.rank(), count), {}, steps[index].facts};
    if (own.batch.rows.empty()) continue;
    own.batch.stand_alone();
    own.facts.samples = own.batch.global_size;
    own.update = worker.optimizer.update(own.facts);
    parts.push_back(own);
    places.push_back(&tallies[index]);
  }
  if (parts.empty()) return 0;
  const std::vector<Tally> own = worker.learner.train(parts);
  for (size_t index = 0; index < own.size(); ++index) *places[index] += own[index];
  return total_of(own).samples;
}

}  // namespace

Batch part_of(const Batch& whole, int64_t index, int64_t parts) {
  const Range share = index < parts ? share_of(std::ssize(whole.rows), index, parts) : Range{};
  Batch part = whole;
  part.rows = whole.rows.subspan(share.begin, share.size());
  part.position += share.begin;
  if (!whole.guesses.empty()) part.guesses = whole.guesses.subspan(share.begin, share.size());
  return part;
}

int64_t parts_in(const Batch& whole, int64_t wanted, int smallest) {
  return std::clamp<int64_t>(std::ssize(whole.rows) / smallest, 1, wanted);
}

int largest_part(const ParallelSettings& settings, int workers, int stages, int batch_size,
                 int smallest) {
  // A short batch is cut into fewer parts, so that none is too small.
  const auto bounded_part = [&](int64_t parts) {
    return std::max<int64_t>(divide_up(batch_size, parts), 2 * smallest - 1);
  };
  const int64_t most =
      stages > 1 ? divide_up(bounded_part(micro_batch_count(settings, stages)), workers / stages)
                 : bounded_part(workers);
  return static_cast<int>(std::min<int64_t>(most, batch_size));
}

int64_t micro_batch_count(const ParallelSettings& settings, int stages) {
  // A stage idles for stages - 1 micro-batches in each step, so this keeps that under a fifth.
  return settings.micro_batches.value_or(4 * stages);
}

void train_in_rounds(const Worker& worker, std::span<const Step> steps, std::span<Tally> tallies,
                     const std::function<void(const RoundPart&)>& after_each) {
  const auto ends_round = [&](const Step& step) {
    return (step.facts.step + 1) % worker.settings.period == 0;
  };
  for (size_t done = 0; done < steps.size();) {
    const auto last = std::find_if(steps.begin() + done, steps.end() - 1, ends_round);
    const std::span<const Step> run(steps.begin() + done, last + 1);
    after_each({run, train_alone(worker, run, tallies.subspan(done)), ends_round(*last)});
    done += run.size();
  }
}

std::vector<StateArray> own_optimizer_state(const Worker& worker) {
  return {{"first", worker.optimizer.state(0), StateArray::Scope::kOwn},
          {"second", worker.optimizer.state(1), StateArray::Scope::kOwn}};
}

void average(Communicator& peers, std::span<float> values) {
  peers.sum(values);
  for (float& value : values) value /= static_cast<float>(peers.size());
}

std::shared_ptr<const Bytes> make_message(std::span<const float> values) {
  const std::span<const std::byte> bytes = std::as_bytes(values);
  if (std::ssize(bytes) > kMaxMessageBytes) {
    fail("a message of {} is above the limit of {}; use more parallel.micro_batches",
         format_bytes(static_cast<double>(bytes.size())), format_bytes(kMaxMessageBytes));
  }
  return std::make_shared<const Bytes>(bytes.begin(), bytes.end());
}

void receive_values(Communicator& peers, int sender, int tag, std::span<float> values) {
  const Received message = peers.receive({&sender, 1}, tag);
  if (message.content.size() != values.size_bytes())
    throw std::logic_error("a message has the wrong size");
  std::ranges::copy(values_of(message), values.begin());
}

}  // namespace paceline
