#include "cuda/trainer.h"

#include <algorithm>
#include <bit>

#include "base/stopwatch.h"

namespace paceline::cuda {
namespace {

bool share_sources(const Step& one, const Step& other) {
  return one.batch.data == other.batch.data &&
         one.batch.class_weights.data() == other.batch.class_weights.data() &&
         one.update.groups == other.update.groups;
}

/// The mean time of `queue_work` when it runs again and again with no gaps.
double seconds_of(Queue& queue, const std::function<void()>& queue_work) {
  constexpr int kRepeats = 32;
  const std::unique_ptr<Replay> replay = queue.card().capture([&] {
    for (int repeat = 0; repeat < kRepeats; ++repeat) {
      queue_work();
      queue.join();
    }
  });
  const Stopwatch stopwatch;
  replay->launch();
  queue.card().finish();
  return stopwatch.seconds() / kRepeats;
}

}  // namespace

Context context_with(Queue& queue, const Feed& feed, const Batch& batch, Reducer* reducer) {
  const auto samples = static_cast<int>(batch.rows.size());
  Context context{queue, samples, feed.slot(0, samples)};
  if (reducer == nullptr) return context;
  context.sum_over_peers = [&card = queue.card(), reducer](std::span<double> on_card) {
    std::vector<double> values(on_card.size());
    card.finish();  // A copy to memory that is not pinned would wait with no deadline.
    card.download(values.data(), on_card.data(), on_card.size_bytes());
    card.finish();
    reducer->sum(values);
    card.upload(on_card.data(), values.data(), on_card.size_bytes());
    card.finish();
  };
  return context;
}

Trainer::Form::Form(const Step& step)
    : samples(static_cast<int>(step.batch.rows.size())),
      global_size(step.batch.global_size),
      clips(step.update.clip_norm > 0) {}

Trainer::Trainer(Model& model, const ResidentData& data)
    : model_(model),
      data_(data),
      executor_(model, Mode::kTraining),
      longest_run_(longest_run(model.network, model.options)),
      feed_(model.arena, model.network, static_cast<int>(longest_run_), executor_.samples()) {}

std::vector<Tally> Trainer::train(std::span<const Step> steps) {
  if (steps.empty()) return {};
  return feed_.process(*model_.card, cut_into_runs(steps), prepare_to_update(steps.front().update),
                       [&](Run run) { queue_run(run); });
}

void Trainer::rehearse(const Step& step) {
  train({&step, 1});
  replay_of(Form(step), longest_run_);
}

Tally Trainer::gradient(const Batch& batch, Reducer* reducer) {
  Parameters& parameters = model_.parameters;
  parameters.weights_to_card(model_.queue, /*tracks=*/true);
  const Step step{batch};
  const Run run(&step, 1);
  const std::vector<Tally> tallies = feed_.process(*model_.card, {&run, 1}, {data_}, [&](Run) {
    const Context context = context_with(model_.queue, feed_, batch, reducer);
    executor_.forward(context);
    executor_.backward(context);
    parameters.gradients_to_host(*model_.card);
  });
  if (reducer != nullptr) reducer->ready(parameters.host_gradients());
  return tallies.front();
}

void Trainer::apply(const Update& update) {
  const Step step{.update = update};
  feed_.send(*model_.card, {&step, 1}, prepare_to_update(update));
  model_.parameters.gradients_to_card(*model_.card);
  model_.parameters.queue_update(model_.queue, feed_.slot(0, 0).record, Form(step).clips);
  model_.card->finish();
}

std::vector<OpProfile> Trainer::profile(std::span<const Step> steps) {
  train(steps);
  // The weights stand still while each op repeats.
  Step still = steps.front();
  still.update.rate = still.update.shrink = 0;
  train({&still, 1});
  Queue& queue = model_.queue;
  const Context context = context_with(queue, feed_, still.batch, nullptr);
  const auto count = static_cast<double>(steps.size());
  std::vector<OpProfile> ops;
  for (const Executor::Task& task : executor_.tasks()) {
    ops.push_back({task.name, count * seconds_of(queue, [&] { task.queue(context); }),
                   count * context.samples * task.flops_per_sample, task.precision});
  }
  const auto update = [&] {
    model_.parameters.queue_update(queue, context.step.record, Form(still).clips);
  };
  ops.push_back({"update", count * seconds_of(queue, update)});
  return ops;
}

Feed::Sources Trainer::prepare_to_update(const Update& update) {
  Parameters& parameters = model_.parameters;
  parameters.weights_to_card(model_.queue, /*tracks=*/true);
  return {data_, parameters.state_to_card(*model_.card, update),
          parameters.storage().trainable_size()};
}

/// Runs are the longest, or else a power of two, so that few graphs serve any count of steps.
std::vector<Run> Trainer::cut_into_runs(std::span<const Step> steps) const {
  std::vector<Run> runs;
  std::set<Form> tried = tried_;
  while (!steps.empty()) {
    const Step& first = steps.front();
    const size_t most = tried.insert(Form(first)).second ? 1 : std::min(longest_run_, steps.size());
    size_t alike = 1;
    while (alike < most && Form(steps[alike]) == Form(first) && share_sources(first, steps[alike]))
      ++alike;
    runs.push_back(steps.first(alike == longest_run_ ? alike : std::bit_floor(alike)));
    steps = steps.subspan(runs.back().size());
  }
  return runs;
}

void Trainer::queue_run(Run run) {
  const Form form(run.front());
  tried_.insert(form).second ? queue_step(form, 0) : replay_of(form, run.size()).launch();
}

void Trainer::queue_step(const Form& form, size_t index) {
  Card& card = *model_.card;
  const bool joined = model_.options.joined;
  Context context{model_.queue, form.samples, feed_.slot(index, form.samples)};
  if (joined) context.sum_over_peers = [&](std::span<double> values) { card.sum(values); };
  executor_.forward(context);
  executor_.backward(context);
  if (joined) card.sum(model_.parameters.all_gradients());
  model_.parameters.queue_update(model_.queue, context.step.record, form.clips);
}

Replay& Trainer::replay_of(const Form& form, size_t steps) {
  std::unique_ptr<Replay>& replay = replays_[{form, steps}];
  if (replay) return *replay;
  replay = model_.card->capture([&] {
    for (size_t index = 0; index < steps; ++index) queue_step(form, index);
  });
  return *replay;
}

}  // namespace paceline::cuda
