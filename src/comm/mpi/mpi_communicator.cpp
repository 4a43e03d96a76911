#include "comm/mpi/mpi_communicator.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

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
  void pause() const {
    using std::chrono::microseconds;
    const auto waited = std::chrono::duration_cast<microseconds>(Clock::now() - start_);
    if (waited < microseconds(50)) return std::this_thread::yield();
    std::this_thread::sleep_for(std::min(waited / 16, microseconds(1000)) + microseconds(1));
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
};

int count_of(auto values) {
  return static_cast<int>(values.size());
}

/// Data moves only while some thread is inside MPI, so this one carries sums and messages on while
/// the caller computes.
class Courier {
 public:
  explicit Courier(MPI_Comm group) { MPI_Comm_dup(group, &channel_); }

  ~Courier() {
    // After an error the job is about to be aborted, and peers may never answer.
    if (std::uncaught_exceptions() > 0) return;
    wait_until([&] { return sums_.empty() && parcels_.empty(); });
    thread_ = {};
    MPI_Comm_free(&channel_);
  }

  void add_sum(std::span<float> values) {
    add([&] { sums_.push_back(values); });
  }
  void add_parcel(MPI_Request request, std::shared_ptr<const Bytes> content) {
    add([&] { parcels_.push_back({request, std::move(content)}); });
  }
  void finish_sums() {
    wait_until([&] { return sums_.empty(); });
  }

 private:
  /// A message on its way.
  struct Parcel {
    MPI_Request request;
    std::shared_ptr<const Bytes> content;
  };

  template <class Change>
  void add(const Change& change) {
    const std::scoped_lock lock(mutex_);
    change();
    backoff_ = {};
    if (!thread_.joinable())
      thread_ = std::jthread([this](const std::stop_token& stopping) { serve(stopping); });
    changed_.notify_all();
  }

  template <class Condition>
  void wait_until(const Condition& condition) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, condition);
  }

  void serve(const std::stop_token& stopping) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stopping, [&] { return !sums_.empty() || !parcels_.empty(); }) &&
           !stopping.stop_requested()) {
      const std::span<float> values = sums_.empty() ? std::span<float>() : sums_.front();
      const bool sums = !sums_.empty();
      const Backoff backoff = backoff_;
      lock.unlock();
      if (sums) {
        MPI_Allreduce(MPI_IN_PLACE, values.data(), count_of(values), MPI_FLOAT, MPI_SUM, channel_);
      } else {
        backoff.pause();
      }
      lock.lock();
      if (sums) sums_.pop_front();
      parcels_.remove_if([](Parcel& parcel) {
        int delivered = 0;
        MPI_Test(&parcel.request, &delivered, MPI_STATUS_IGNORE);
        return delivered != 0;
      });
      changed_.notify_all();
    }
  }

  MPI_Comm channel_ = MPI_COMM_NULL;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::span<float>> sums_;
  std::list<Parcel> parcels_;
  Backoff backoff_;
  std::jthread thread_;
};

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator(MPI_Comm group, Activity& activity)
      : group_(group), activity_(activity), courier_(group) {
    MPI_Comm_rank(group, &rank_);
    MPI_Comm_size(group, &size_);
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

  void start_sum(std::span<float> values) override { courier_.add_sum(values); }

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
    if (delivered == 0) courier_.add_parcel(request, std::move(content));
  }

  Received receive(std::span<const int> senders, int tag) override {
    const Waiting waiting(activity_);
    const int sender = senders.size() == 1 ? senders.front() : MPI_ANY_SOURCE;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    poll([&](int* found) { MPI_Improbe(sender, tag, group_, found, &message, &status); });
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
  void poll(const Test& test) const {
    const Backoff backoff;
    for (int done = 0;; backoff.pause()) {
      // Open MPI answers first and then looks for news, so only a second try is up to date.
      for (int tries = 0; tries < 2 && done == 0; ++tries) test(&done);
      if (done != 0) return;
      if (abandoned_) throw Abandoned();
    }
  }

  MPI_Comm group_;
  Activity& activity_;
  Courier courier_;
  int rank_ = 0;
  int size_ = 0;
  std::atomic<bool> abandoned_{false};
};

}  // namespace

std::unique_ptr<Communicator> make_communicator(MPI_Comm group, Activity& activity) {
  return std::make_unique<MpiCommunicator>(group, activity);
}

}  // namespace paceline::mpi
