#include "comm/mpi/mpi_communicator.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "base/stopwatch.h"

namespace paceline::mpi {
namespace {

/// Tells the watchdog of a call that may wait for others.
class Waiting {
 public:
  explicit Waiting(Activity& activity) : activity_(activity) { ++activity.waiting; }
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting() {
    --activity_.waiting;
    ++activity_.finished;
  }

 private:
  Activity& activity_;
};

/// MPI's own waits spin. This one sleeps for a small share of the time that it has waited.
class Backoff {
 public:
  void sleep() const {
    using std::chrono::microseconds;
    std::this_thread::sleep_for(
        std::clamp<Clock::duration>(waited() / 16, microseconds(1), microseconds(1000)));
  }

  /// For a caller with nothing else to do, whose answer often comes at once.
  void pause() const {
    waited() < std::chrono::microseconds(50) ? std::this_thread::yield() : sleep();
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::duration waited() const { return Clock::now() - start_; }

  Clock::time_point start_ = Clock::now();
};

int count_of(auto values) {
  return static_cast<int>(values.size());
}

/// Data moves only while some thread is inside MPI, so this one looks in now and then while the
/// caller computes. It sleeps in between: one that spun would fight the caller for its core.
class Courier {
 public:
  /// After a run that went well, all has arrived. After an error, peers may never answer.
  ~Courier() {
    constexpr double kPatienceSeconds = 1;
    const std::scoped_lock lock(mutex_);
    const Stopwatch stopwatch;
    for (const Backoff backoff; any_left() && stopwatch.seconds() < kPatienceSeconds;)
      backoff.pause();
    // MPI may read the messages until the job ends.
    static std::list<Errand> unfinished;
    unfinished.splice(unfinished.end(), errands_);
  }

  /// `content` is a message's, and null for a sum.
  void add(MPI_Request request, std::shared_ptr<const Bytes> content) {
    const std::scoped_lock lock(mutex_);
    errands_.push_back({request, std::move(content)});
    backoff_ = {};
    if (!thread_.joinable())
      thread_ = std::jthread([this](const std::stop_token& stopping) { serve(stopping); });
    added_.notify_one();
  }

  void finish_sums() {
    const std::scoped_lock lock(mutex_);
    errands_.remove_if([&](Errand& errand) {
      if (!errand.content) MPI_Wait(&errand.request, MPI_STATUS_IGNORE);
      return errand.request == MPI_REQUEST_NULL;
    });
  }

 private:
  struct Errand {
    MPI_Request request;
    std::shared_ptr<const Bytes> content;
  };

  /// Lets MPI get on with each, and forgets those that are done. The caller holds the mutex.
  bool any_left() {
    errands_.remove_if([](Errand& errand) {
      int done = 0;
      MPI_Test(&errand.request, &done, MPI_STATUS_IGNORE);
      return done != 0;
    });
    return !errands_.empty();
  }

  void serve(const std::stop_token& stopping) {
    std::unique_lock lock(mutex_);
    while (added_.wait(lock, stopping, [&] { return !errands_.empty(); }) &&
           !stopping.stop_requested()) {
      if (!any_left()) continue;
      const Backoff backoff = backoff_;
      lock.unlock();
      backoff.sleep();
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any added_;
  std::list<Errand> errands_;
  Backoff backoff_;
  std::jthread thread_;
};

bool is_on_one_host(MPI_Comm group, int size) {
  MPI_Comm host = MPI_COMM_NULL;
  int neighbours = 0;
  MPI_Comm_split_type(group, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_size(host, &neighbours);
  MPI_Comm_free(&host);
  return neighbours == size;
}

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator(MPI_Comm group, Activity& activity) : group_(group), activity_(activity) {
    MPI_Comm_rank(group, &rank_);
    MPI_Comm_size(group, &size_);
    on_one_host_ = is_on_one_host(group, size_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void sum(std::span<float> values) override {
    const Waiting waiting(activity_);
    MPI_Allreduce(MPI_IN_PLACE, values.data(), count_of(values), MPI_FLOAT, MPI_SUM, group_);
  }

  void sum(std::span<double> values) override {
    const Waiting waiting(activity_);
    MPI_Allreduce(MPI_IN_PLACE, values.data(), count_of(values), MPI_DOUBLE, MPI_SUM, group_);
  }

  void start_sum(std::span<float> values) override {
    // Through shared memory the cores do all the work, so there is nothing to overlap with. Nor is
    // there for fewer values than workers.
    if (on_one_host_ || count_of(values) < size_) return sum(values);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, values.data(), count_of(values), MPI_FLOAT, MPI_SUM, group_,
                   &request);
    courier_.add(request, nullptr);
  }

  void finish_sums() override {
    const Waiting waiting(activity_);
    courier_.finish_sums();
  }

  void broadcast(std::span<std::byte> bytes, int root) override {
    const Waiting waiting(activity_);
    while (!bytes.empty()) {
      const auto part = bytes.first(std::min<size_t>(bytes.size(), kMaxMessageBytes));
      MPI_Bcast(part.data(), count_of(part), MPI_BYTE, root, group_);
      bytes = bytes.subspan(part.size());
    }
  }

  void gather_all(std::span<const std::byte> own, std::span<std::byte> all) override {
    const Waiting waiting(activity_);
    MPI_Allgather(own.data(), count_of(own), MPI_BYTE, all.data(), count_of(own), MPI_BYTE, group_);
  }

  void exchange(std::span<const std::byte> outgoing, std::span<std::byte> incoming) override {
    const Waiting waiting(activity_);
    const int block = count_of(outgoing) / size_;
    MPI_Alltoall(outgoing.data(), block, MPI_BYTE, incoming.data(), block, MPI_BYTE, group_);
  }

  std::unique_ptr<Communicator> split(int group) override {
    const Waiting waiting(activity_);
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(group_, group, rank_, &part);
    return make_communicator(part, activity_);
  }

  void send(int receiver, int tag, std::shared_ptr<const Bytes> content) override {
    MPI_Request request = MPI_REQUEST_NULL;
    int delivered = 0;
    MPI_Isend(content->data(), count_of(std::span(*content)), MPI_BYTE, receiver, tag, group_,
              &request);
    MPI_Test(&request, &delivered, MPI_STATUS_IGNORE);
    if (delivered == 0) courier_.add(request, std::move(content));
  }

  Received receive(std::span<const int> senders, int tag) override {
    const Waiting waiting(activity_);
    const int sender = senders.size() == 1 ? senders.front() : MPI_ANY_SOURCE;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    poll([&](int* found) {
      if (abandoned_) throw Abandoned();
      MPI_Improbe(sender, tag, group_, found, &message, &status);
    });
    int bytes = 0;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    Received received{status.MPI_SOURCE, Bytes(bytes)};
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Imrecv(received.content.data(), bytes, MPI_BYTE, &message, &request);
    poll([&](int* done) { MPI_Test(&request, done, MPI_STATUS_IGNORE); });
    return received;
  }

  void abandon() override { abandoned_ = true; }

 private:
  template <class Test>
  static void poll(const Test& test) {
    const Backoff backoff;
    for (int done = 0;; backoff.pause()) {
      // Open MPI answers first and then looks for news, so only a second try is up to date.
      for (int tries = 0; tries < 2 && done == 0; ++tries) test(&done);
      if (done != 0) return;
    }
  }

  MPI_Comm group_;
  Activity& activity_;
  Courier courier_;
  int rank_ = 0;
  int size_ = 0;
  bool on_one_host_ = false;
  std::atomic<bool> abandoned_{false};
};

}  // namespace

std::unique_ptr<Communicator> make_communicator(MPI_Comm group, Activity& activity) {
  return std::make_unique<MpiCommunicator>(group, activity);
}

}  // namespace paceline::mpi
