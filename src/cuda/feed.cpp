#include "cuda/feed.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "base/log.h"
#include "base/text.h"

namespace paceline::cuda {
namespace {

constexpr int64_t kRecordAlignment = 16;

size_t aligned(size_t bytes) {
  return round_up(static_cast<int64_t>(bytes), kRecordAlignment);
}

int samples_of(Run run) {
  return static_cast<int>(run.front().batch.rows.size());
}

double sample_share(const Batch& batch) {
  return 1 / (batch.class_weights.empty() ? static_cast<double>(batch.global_size)
                                          : batch.global_weight);
}

Tally tally_of(const Batch& batch, const SampleResult* results) {
  const std::vector<int32_t>& labels = batch.data->labels;
  Tally tally{.samples = std::ssize(batch.rows)};
  for (size_t i = 0; i < batch.rows.size(); ++i) {
    tally.loss += results[i].loss;
    if (!labels.empty() && results[i].guess == labels[batch.rows[i]]) ++tally.correct;
    if (!batch.guesses.empty()) batch.guesses[i] = results[i].guess;
  }
  // So that its mean over the samples is the weighted one.
  if (!batch.class_weights.empty())
    tally.loss *= static_cast<double>(batch.global_size) / batch.global_weight;
  return tally;
}

}  // namespace

ResidentData::ResidentData(Card* card, Arena& arena, const Options& options) {
  if (card == nullptr) return;
  // The optimizer's state and any stages come later, and need at most as much as the rest.
  const double reserved = arena.bytes(Memory::kCard);
  for (const Dataset* data : options.lasting_data) {
    const int64_t bytes = data->size * data->sample_bytes();
    if (bytes == 0 || !copies_.emplace(data, nullptr).second) continue;
    if (static_cast<double>(bytes) >
        options.tuning.resident_share * (card->free_bytes() - reserved)) {
      log::train.info(
          fmt::format("note: {} of samples do not fit on the card, so each step is sent its own",
                      format_bytes(static_cast<double>(bytes))));
      continue;
    }
    auto* copy = arena.take<std::byte>(bytes);
    card->upload(copy, data->values, bytes);
    copies_[data] = copy;
  }
  card->finish();
}

const void* ResidentData::find(const Dataset* data) const {
  const auto found = copies_.find(data);
  return found != copies_.end() ? found->second : nullptr;
}

Feed::Feed(Arena& arena, const Network& network, int steps, int samples)
    : most_samples_(samples),
      class_weights_offset_(aligned(network.parameters.size() * sizeof(Group))),
      steps_offset_(class_weights_offset_ + aligned(network.classes * sizeof(float))) {
  const auto window_bytes = static_cast<int64_t>(step_offset(steps, samples));
  const int64_t results = int64_t{steps} * samples;
  window_ = arena.take<std::byte>(window_bytes);
  results_ = arena.take<SampleResult>(results);
  for (Staging& staging : stagings_) {
    staging.window = arena.take<std::byte>(window_bytes, Memory::kPinned);
    staging.results = arena.take<SampleResult>(results, Memory::kPinned);
  }
}

size_t Feed::step_offset(size_t index, int samples) const {
  return steps_offset_ + index * aligned(sizeof(StepRecord) + samples * sizeof(SampleRecord));
}

StepSlot Feed::slot(size_t index, int samples) const {
  const std::byte* start = window_ + step_offset(index, samples);
  return {reinterpret_cast<const StepRecord*>(start),
          reinterpret_cast<const SampleRecord*>(start + sizeof(StepRecord)),
          results_ + index * samples};
}

void Feed::send(Card& card, Run run, const Sources& sources) {
  if (samples_of(run) > most_samples_)
    throw std::logic_error("the batch is larger than the learner was made for");
  turn_ = 1 - turn_;
  Staging& staging = stagings_[turn_];
  StepRecord shared = pack_shared(staging, run.front(), sources);
  const bool resident = shared.stored != nullptr;
  if (!resident && samples_of(run) > 0) {
    send_samples(card, staging, run);
    shared.stored = samples_.get();
  }
  for (size_t index = 0; index < run.size(); ++index)
    pack_step(staging, index, run[index], shared, resident);
  card.upload(window_, staging.window, step_offset(run.size(), samples_of(run)));
}

/// Returns a record with all the card's pointers.
StepRecord Feed::pack_shared(const Staging& staging, const Step& first,
                             const Sources& sources) const {
  StepRecord record{.stored = sources.data.find(first.batch.data),
                    .update = {.first = sources.state[0], .second = sources.state[1]}};
  if (const std::span<const float> weights = first.batch.class_weights; !weights.empty()) {
    std::memcpy(staging.window + class_weights_offset_, weights.data(), weights.size_bytes());
    record.class_weights = reinterpret_cast<const float*>(window_ + class_weights_offset_);
  }
  if (const Group* groups = first.update.groups; groups != nullptr && sources.trainable_size > 0) {
    size_t count = 1;
    while (groups[count - 1].end < static_cast<size_t>(sources.trainable_size)) ++count;
    std::memcpy(staging.window, groups, count * sizeof(Group));
    record.update.groups = reinterpret_cast<const Group*>(window_);
  }
  return record;
}

void Feed::pack_step(const Staging& staging, size_t index, const Step& step, StepRecord record,
                     bool resident) const {
  const Batch& batch = step.batch;
  const Update on_card = std::exchange(record.update, step.update);
  record.update.first = on_card.first;
  record.update.second = on_card.second;
  record.update.groups = on_card.groups;
  record.stored_as_bytes = batch.data != nullptr && batch.data->element == Element::kByte;
  record.epoch = batch.epoch;
  record.position = batch.position;
  record.sample_share = batch.global_size > 0 ? sample_share(batch) : 0;

  std::byte* start = staging.window + step_offset(index, static_cast<int>(batch.rows.size()));
  std::memcpy(start, &record, sizeof record);
  auto* next = reinterpret_cast<SampleRecord*>(start + sizeof record);
  auto sent = static_cast<uint32_t>(index * batch.rows.size());
  for (const uint32_t row : batch.rows) {
    const Dataset& data = *batch.data;
    *next++ = {resident ? row : sent++, data.labels.empty() ? 0 : data.labels[row],
               data.targets.empty() ? 0 : data.targets[row]};
  }
}

void Feed::send_samples(Card& card, Staging& staging, Run run) {
  const Dataset& data = *run.front().batch.data;
  const size_t bytes = run.size() * samples_of(run) * data.sample_bytes();
  if (bytes > samples_bytes_) {
    card.finish();  // The last run may still read the old ones.
    samples_ = card.allocate(Memory::kCard, bytes);
    for (Staging& each : stagings_) each.samples = card.allocate(Memory::kPinned, bytes);
    samples_bytes_ = bytes;
  }
  auto* next = static_cast<std::byte*>(staging.samples.get());
  for (const Step& step : run) {
    for (const uint32_t row : step.batch.rows) {
      std::memcpy(next, data.sample(row), data.sample_bytes());
      next += data.sample_bytes();
    }
  }
  card.upload(samples_.get(), staging.samples.get(), bytes);
}

std::vector<Tally> Feed::process(Card& card, std::span<const Run> runs, const Sources& sources,
                                 const std::function<void(Run)>& queue_work) {
  struct Pending {
    Run run;
    const SampleResult* results = nullptr;
    int64_t mark = 0;
  };
  std::vector<Tally> tallies;
  const auto collect = [&](Pending pending) {
    if (pending.run.empty()) return;
    card.wait(pending.mark);
    for (const Step& step : pending.run) {
      tallies.push_back(tally_of(step.batch, pending.results));
      pending.results += step.batch.rows.size();
    }
  };
  Pending last;
  for (const Run run : runs) {
    send(card, run, sources);
    queue_work(run);
    SampleResult* results = stagings_[turn_].results;
    if (const size_t count = run.size() * samples_of(run); count > 0)
      card.download(results, results_, count * sizeof(SampleResult));
    collect(std::exchange(last, {run, results, card.mark()}));
  }
  collect(last);
  return tallies;
}

int longest_run(const Network& network, const Options& options) {
  // It reckons with samples that are sent, so that workers agree whatever fits on their cards.
  constexpr int64_t kMostBytes = 256 << 20;
  const int64_t sample_bytes =
      network.input.size() * sizeof(float) + sizeof(SampleRecord) + sizeof(SampleResult);
  const int64_t steps = kMostBytes / sample_bytes / std::max(options.batch_size, 1);
  return static_cast<int>(std::clamp<int64_t>(steps, 1, options.replay_steps));
}

}  // namespace paceline::cuda
