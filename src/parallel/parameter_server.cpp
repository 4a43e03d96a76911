// Rudra's parameter server, with the staleness-aware rule of Zhang, Gupta, Lian and Liu (2016).
// Every worker is a learner. The server is a thread of the first: it hands out parts of batches,
// pools the gradients that come back, and alone applies them.

#include <algorithm>
#include <future>
#include <utility>

#include "base/error.h"
#include "parallel/strategy.h"

namespace paceline {
namespace {

constexpr int kServer = 0;
enum Tag { kOrders, kWeights, kGradients };

/// A part of a step's batch.
struct Task {
  size_t step = 0;
  Batch batch;
};

/// What a learner is told. It first takes so many messages of weights, then does the task.
struct Order {
  static constexpr int64_t kStop = -1;

  int64_t weights = 0;
  int64_t task = kStop;
};

std::vector<Task> tasks_of(const Worker& worker, std::span<const Step> steps) {
  std::vector<Task> tasks;
  for (size_t step = 0; step < steps.size(); ++step) {
    const int64_t parts = parts_in(steps[step].batch, worker.peers.size(), worker.smallest_batch);
    for (int64_t part = 0; part < parts; ++part) {
      Batch batch = part_of(steps[step].batch, part, parts);
      batch.stand_alone();
      tasks.push_back({step, batch});
    }
  }
  return tasks;
}

/// The gradients of one update.
int quota_of(const Worker& worker) {
  const int workers = worker.peers.size();
  if (worker.settings.sync == Sync::kAsync) return 1;
  if (worker.settings.updates_per_step > workers) {
    reject("parallel.updates_per_step is {}, but can be at most the {} workers",
           worker.settings.updates_per_step, workers);
  }
  return workers / worker.settings.updates_per_step;
}

/// Where counts lie in the strategy's counters. The histogram has the rest.
enum Counter { kUpdates, kDropped, kHistogram };

class Server {
 public:
  Server(const Worker& worker, std::span<int64_t> counters)
      : worker_(worker),
        counters_(counters),
        weights_(worker.trainable().begin(), worker.trainable().end()),
        pool_(weights_.size()),
        quota_(quota_of(worker)),
        learners_(worker.peers.size()) {}

  std::span<float> weights() { return weights_; }

  /// Returns once every task's gradient has come in, and no learner is left waiting.
  void serve(std::span<const Step> steps, std::span<const Task> tasks) {
    const FlushedDenormals flushed;
    steps_ = steps;
    tasks_ = tasks;
    next_task_ = 0;
    worker_.settings.sync == Sync::kHard ? serve_in_step() : serve_as_they_come();
    for (int learner = 0; learner < std::ssize(learners_); ++learner)
      send_order(learner, Order::kStop);
  }

 private:
  struct LearnerState {
    /// Of the last weights that it was sent, in updates.
    std::optional<int64_t> version;
    /// Messages of weights that no order has told it of yet.
    int64_t unannounced = 0;
    size_t task = 0;
    /// Of the weights that it does this task with.
    int64_t working_version = 0;
  };

  /// Gradients are taken in the order of the workers, so that their sum repeats.
  void serve_in_step() {
    while (next_task_ < tasks_.size()) {
      const size_t step = tasks_[next_task_].step;
      int busy = 0;
      while (next_task_ < tasks_.size() && tasks_[next_task_].step == step) assign(busy++);
      for (int learner = 0; learner < busy; ++learner) collect({&learner, 1});
      apply(1);
    }
  }

  void serve_as_they_come() {
    std::vector<int> busy;
    for (int learner = 0; learner < std::ssize(learners_) && next_task_ < tasks_.size();
         ++learner) {
      assign(learner);
      busy.push_back(learner);
    }
    while (!busy.empty()) {
      const int learner = collect(busy);
      std::erase(busy, learner);
      if (pooled_.gradients == quota_) apply(1);
      if (next_task_ == tasks_.size()) continue;
      assign(learner);
      busy.push_back(learner);
    }
    if (pooled_.gradients > 0) apply(static_cast<double>(pooled_.gradients) / quota_);
  }

  void assign(int learner) {
    LearnerState& state = learners_[learner];
    if (worker_.settings.mode == ServerMode::kSendReceive || !state.version) send_weights(learner);
    state.task = next_task_++;
    state.working_version = *state.version;
    send_order(learner, static_cast<int64_t>(state.task));
  }

  void send_weights(int learner) {
    LearnerState& state = learners_[learner];
    if (state.version == counters_[kUpdates]) return;
    if (!snapshot_) snapshot_ = make_message(weights_);
    worker_.peers.send(learner, kWeights, snapshot_);
    state.version = counters_[kUpdates];
    ++state.unannounced;
  }

  void send_order(int learner, int64_t task) {
    const Order order{std::exchange(learners_[learner].unannounced, 0), task};
    const auto bytes = std::as_bytes(std::span(&order, 1));
    worker_.peers.send(learner, kOrders, std::make_shared<const Bytes>(bytes.begin(), bytes.end()));
  }

  /// Pools the next gradient from any of `busy`, and returns who sent it.
  int collect(std::span<const int> busy) {
    const Received message = worker_.peers.receive(busy, kGradients);
    const LearnerState& state = learners_[message.sender];
    const int64_t staleness = counters_[kUpdates] - state.working_version;
    ++counters_[std::min(kHistogram + staleness, std::ssize(counters_) - 1)];
    if (staleness > worker_.settings.max_staleness.value_or(staleness)) {
      ++counters_[kDropped];
      // Without newer weights, its next gradient would be dropped too.
      send_weights(message.sender);
    } else {
      pool(tasks_[state.task], values_of(message), staleness);
    }
    return message.sender;
  }

  void pool(const Task& task, std::span<const float> gradients, int64_t staleness) {
    const int64_t divisor =
        worker_.settings.scale_by_staleness ? std::max<int64_t>(staleness, 1) : 1;
    const float weight = static_cast<float>(task.batch.global_size) / static_cast<float>(divisor);
    for (size_t i = 0; i < pool_.size(); ++i) pool_[i] += weight * gradients[i];
    ++pooled_.gradients;
    pooled_.samples += task.batch.global_size;
    pooled_.weight += weight;
    pooled_.step = std::max(pooled_.step, task.step);
  }

  /// Staleness scales the rate and not the gradient, which Adam would scale back.
  void apply(double fullness) {
    for (float& value : pool_) value /= pooled_.weight;
    StepFacts facts = steps_[pooled_.step].facts;
    facts.step = counters_[kUpdates]++;
    facts.samples = pooled_.samples;
    facts.rate_factor *= fullness * pooled_.weight / static_cast<double>(pooled_.samples);
    apply_update(worker_.optimizer.update(facts), weights_, pool_);
    std::ranges::fill(pool_, 0);
    pooled_ = {};
    snapshot_.reset();
    const int64_t updates_apart =
        worker_.settings.broadcast_every * (std::ssize(learners_) / quota_);
    if (worker_.settings.mode == ServerMode::kSendBroadcast &&
        counters_[kUpdates] % updates_apart == 0) {
      for (int learner = 0; learner < std::ssize(learners_); ++learner) send_weights(learner);
    }
  }

  Worker worker_;
  std::span<int64_t> counters_;
  std::vector<float> weights_;
  /// The weights as a message, once one has been needed.
  std::shared_ptr<const Bytes> snapshot_;
  /// The sum of the pooled gradients, each times its samples over its staleness.
  std::vector<float> pool_;
  struct {
    int gradients = 0;
    int64_t samples = 0;
    float weight = 0;
    size_t step = 0;
  } pooled_;
  int quota_;
  std::vector<LearnerState> learners_;
  std::span<const Step> steps_;
  std::span<const Task> tasks_;
  size_t next_task_ = 0;
};

class ParameterServer final : public Strategy {
 public:
  explicit ParameterServer(const Worker& worker)
      : worker_(worker),
        quota_(quota_of(worker)),
        counters_(kHistogram + 4 * worker.peers.size() + 1) {
    if (worker.peers.rank() == kServer) server_.emplace(worker, counters_);
  }

  std::string describe() const override {
    return fmt::format("parameter_server, {} gradients an update{}", quota_,
                       worker_.settings.sync == Sync::kHard ? ", in step" : "");
  }

  void train(std::span<const Step> steps, std::span<Tally> tallies) override {
    const std::vector<Task> tasks = tasks_of(worker_, steps);
    std::future<void> serving;
    if (server_) {
      serving = std::async(std::launch::async,
                           [&] { abandoning([&] { server_->serve(steps, tasks); }); });
    }
    try {
      abandoning([&] { learn(tasks, tallies); });
    } catch (const Abandoned&) {
      if (server_) serving.get();  // It may know the cause.
      throw;
    }
    if (server_) serving.get();
  }

  void settle() override {
    const std::span<float> trainable = worker_.trainable();
    if (server_) std::ranges::copy(server_->weights(), trainable.begin());
    worker_.peers.broadcast(std::as_writable_bytes(trainable), kServer);
    average(worker_.peers, worker_.learner.weights().subspan(trainable.size()));
  }

  bool drifts() const override { return true; }

  std::vector<StateArray> state() override {
    return {{"server", server_ ? server_->weights() : std::span<float>()}};
  }

  std::span<int64_t> counters() override { return counters_; }

  std::optional<Staleness> staleness() const override {
    Staleness found{{counters_.begin() + kHistogram, counters_.end()}, counters_[kDropped]};
    while (!found.histogram.empty() && found.histogram.back() == 0) found.histogram.pop_back();
    return found;
  }

 private:
  /// The server and the first learner wait for each other, so neither may fail unnoticed.
  template <class Work>
  void abandoning(const Work& work) {
    try {
      work();
    } catch (...) {
      worker_.peers.abandon();
      throw;
    }
  }

  void learn(std::span<const Task> tasks, std::span<Tally> tallies) {
    Communicator& peers = worker_.peers;
    while (true) {
      Order order;
      std::ranges::copy(peers.receive({&kServer, 1}, kOrders).content,
                        std::as_writable_bytes(std::span(&order, 1)).begin());
      for (int64_t left = order.weights; left > 0; --left)
        receive_values(peers, kServer, kWeights, worker_.trainable());
      if (order.task == Order::kStop) return;
      const Task& task = tasks[order.task];
      tallies[task.step] += worker_.learner.gradient(task.batch, nullptr);
      peers.send(kServer, kGradients, make_message(worker_.learner.gradients()));
    }
  }

  Worker worker_;
  int quota_;
  std::vector<int64_t> counters_;
  std::optional<Server> server_;
};

}  // namespace

std::unique_ptr<Strategy> make_parameter_server(const Worker& worker) {
  return std::make_unique<ParameterServer>(worker);
}

}  // namespace paceline
