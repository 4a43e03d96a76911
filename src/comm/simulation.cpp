#include "comm/simulation.h"

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <ctime>
#include <deque>
#include <map>
#include <mutex>
#include <numeric>
#include <thread>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/team.h"
#include "comm/link_model.h"

namespace paceline {
namespace {

thread_local double simulated_seconds = 0;
/// In the thread's processor time.
thread_local double restarted_at = 0;

/// The calling thread's simulated time. It stands still while one of these lives, since the
/// simulation's own work is no part of what is estimated.
class StoppedClock {
 public:
  StoppedClock() { simulated_seconds += processor_seconds() - restarted_at; }
  StoppedClock(const StoppedClock&) = delete;
  StoppedClock& operator=(const StoppedClock&) = delete;
  ~StoppedClock() { restarted_at = processor_seconds(); }

  double now() const { return simulated_seconds; }
  void wait_until(double time) const { simulated_seconds = std::max(simulated_seconds, time); }

 private:
  static double processor_seconds() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
  }
};

/// One worker's link.
struct Host {
  Usage sent;
  /// When each direction is free again.
  double outgoing_free = 0;
  double incoming_free = 0;
  int last_sender = -1;
};

/// What all workers share. The mutex guards every group too.
struct Cluster {
  Link link;
  std::vector<Host> hosts;
  std::mutex mutex;
  std::condition_variable changed;
  bool abandoned = false;

  template <class Condition>
  void wait(std::unique_lock<std::mutex>& lock, const Condition& condition) {
    changed.wait(lock, [&] { return abandoned || condition(); });
    if (!condition()) throw Abandoned();
  }

  void abandon() {
    const std::scoped_lock lock(mutex);
    abandoned = true;
    changed.notify_all();
  }
};

struct Letter {
  std::shared_ptr<const Bytes> content;
  double arrival = 0;
};

/// One worker's part in a collective operation.
struct Offer {
  const void* input = nullptr;
  void* output = nullptr;
  double start = 0;
};

struct Group {
  explicit Group(std::vector<int> members) : hosts(std::move(members)), offers(hosts.size()) {}

  std::vector<int> hosts;
  std::vector<Offer> offers;
  size_t arrived = 0;
  /// How many operations are done, and when the last was.
  int64_t finished = 0;
  double finish_time = 0;
  /// By sender, receiver and tag.
  std::map<std::tuple<int, int, int>, std::deque<Letter>> mail;
};

using Offers = std::span<const Offer>;

class SimulatedCommunicator final : public Communicator {
 public:
  SimulatedCommunicator(Cluster& cluster, std::shared_ptr<Group> group, int rank)
      : cluster_(cluster), group_(std::move(group)), rank_(rank) {}

  int rank() const override { return rank_; }
  int size() const override { return static_cast<int>(group_->hosts.size()); }

  void sum(std::span<float> values) override { sum_now(values); }
  void sum(std::span<double> values) override { sum_now(values); }

  void start_sum(std::span<float> values) override {
    started_.emplace_back(values, StoppedClock().now());
  }

  void finish_sums() override {
    const StoppedClock clock;
    for (const auto& [values, start] : std::exchange(started_, {}))
      clock.wait_until(sum_from(start, values));
  }

  void broadcast(std::span<std::byte> bytes, int root) override {
    const StoppedClock clock;
    const Transfer transfer = broadcast_transfer(static_cast<double>(bytes.size()), size());
    clock.wait_until(meet({bytes.data(), bytes.data(), clock.now()}, transfer, [&](Offers offers) {
      for (const Offer& offer : offers) {
        if (&offer != &offers[root]) copy(offer.output, 0, offers[root].input, 0, bytes.size());
      }
    }));
  }

  void gather_all(std::span<const std::byte> own, std::span<std::byte> all) override {
    pass_blocks(own.data(), 0, all, gather_transfer(static_cast<double>(own.size()), size()));
  }

  void exchange(std::span<const std::byte> outgoing, std::span<std::byte> incoming) override {
    const size_t block = incoming.size() / size();
    pass_blocks(outgoing.data(), block, incoming,
                exchange_transfer(static_cast<double>(block), size()));
  }

  std::unique_ptr<Communicator> split(int group) override {
    const std::vector<int> groups = gather_values(*this, group);
    std::shared_ptr<Group> own;
    meet({.output = &own}, {}, [&](Offers offers) {
      std::map<int, std::vector<int>> members;
      for (int rank = 0; rank < size(); ++rank)
        members[groups[rank]].push_back(group_->hosts[rank]);
      std::map<int, std::shared_ptr<Group>> made;
      for (const auto& [name, hosts] : members) made[name] = std::make_shared<Group>(hosts);
      for (int rank = 0; rank < size(); ++rank) {
        *static_cast<std::shared_ptr<Group>*>(offers[rank].output) = made[groups[rank]];
      }
    });
    const auto rank = static_cast<int>(std::count(groups.begin(), groups.begin() + rank_, group));
    return std::make_unique<SimulatedCommunicator>(cluster_, own, rank);
  }

  void send(int receiver, int tag, std::shared_ptr<const Bytes> content) override {
    const StoppedClock clock;
    const std::scoped_lock lock(cluster_.mutex);
    double arrival = clock.now();
    if (receiver != rank_) {
      const Transfer transfer{1, static_cast<double>(content->size())};
      const double departure = std::max(arrival, host().outgoing_free);
      host().outgoing_free = departure + transfer.wire_seconds(cluster_.link);
      arrival = departure + transfer.seconds(cluster_.link);
      count(transfer);
    }
    group_->mail[{rank_, receiver, tag}].push_back({std::move(content), arrival});
    cluster_.changed.notify_all();
  }

  Received receive(std::span<const int> senders, int tag) override {
    const StoppedClock clock;
    std::unique_lock lock(cluster_.mutex);
    std::deque<Letter>& box = group_->mail[{senders.front(), rank_, tag}];
    cluster_.wait(lock, [&] { return !box.empty(); });
    Letter letter = std::move(box.front());
    box.pop_front();
    if (senders.front() != rank_) letter.arrival = take_in(letter, group_->hosts[senders.front()]);
    clock.wait_until(letter.arrival);
    return {senders.front(), *letter.content};
  }

  void abandon() override { cluster_.abandon(); }

  Usage usage() override {
    const StoppedClock clock;
    const std::scoped_lock lock(cluster_.mutex);
    return {clock.now(), host().sent.bytes, host().sent.messages};
  }

 private:
  static void copy(void* to, size_t to_offset, const void* from, size_t from_offset, size_t bytes) {
    std::copy_n(static_cast<const std::byte*>(from) + from_offset, bytes,
                static_cast<std::byte*>(to) + to_offset);
  }

  Host& host() { return cluster_.hosts[group_->hosts[rank_]]; }

  /// When it is through this worker's link. One sender's letters have already queued on its own.
  double take_in(const Letter& letter, int sender) {
    Host& own = host();
    const Transfer transfer{1, static_cast<double>(letter.content->size())};
    const double queued =
        std::exchange(own.last_sender, sender) == sender ? 0 : transfer.wire_seconds(cluster_.link);
    return own.incoming_free = std::max(letter.arrival, own.incoming_free + queued);
  }

  void count(const Transfer& transfer) {
    host().sent.bytes += transfer.bytes;
    host().sent.messages += transfer.messages;
  }

  /// The last worker to come does the operation for all. Returns when it would have ended.
  template <class Operation>
  double meet(Offer offer, const Transfer& transfer, const Operation& operation) {
    std::unique_lock lock(cluster_.mutex);
    // Those that have left took their memory with them.
    if (cluster_.abandoned) throw Abandoned();
    Group& group = *group_;
    offer.start = std::max(offer.start, host().outgoing_free);
    group.offers[rank_] = offer;
    const int64_t earlier = group.finished;
    if (++group.arrived == group.offers.size()) {
      operation(Offers(group.offers));
      group.finish_time =
          std::ranges::max(group.offers, {}, &Offer::start).start + transfer.seconds(cluster_.link);
      group.arrived = 0;
      ++group.finished;
      cluster_.changed.notify_all();
    }
    cluster_.wait(lock, [&] { return group.finished > earlier; });
    count(transfer);
    return host().outgoing_free = group.finish_time;
  }

  template <class Value>
  void sum_now(std::span<Value> values) {
    if (size() == 1) return;
    const StoppedClock clock;
    clock.wait_until(sum_from(clock.now(), values));
  }

  template <class Value>
  double sum_from(double start, std::span<Value> values) {
    const Transfer transfer =
        sum_transfer(static_cast<double>(values.size_bytes()), size(), cluster_.link);
    return meet({values.data(), values.data(), start}, transfer, [&](Offers offers) {
      const FlushedDenormals flushed;
      auto* total = static_cast<Value*>(offers.front().output);
      for (const Offer& offer : offers.subspan(1)) {
        std::transform(total, total + values.size(), static_cast<const Value*>(offer.input), total,
                       std::plus());
      }
      for (const Offer& offer : offers.subspan(1))
        copy(offer.output, 0, total, 0, values.size_bytes());
    });
  }

  /// Each worker's `incoming` gets a block from each, which lies at `stride` times its own rank.
  void pass_blocks(const std::byte* outgoing, size_t stride, std::span<std::byte> incoming,
                   const Transfer& transfer) {
    const StoppedClock clock;
    const size_t block = incoming.size() / size();
    clock.wait_until(meet({outgoing, incoming.data(), clock.now()}, transfer, [&](Offers offers) {
      for (size_t to = 0; to < offers.size(); ++to) {
        for (size_t from = 0; from < offers.size(); ++from) {
          copy(offers[to].output, from * block, offers[from].input, to * stride, block);
        }
      }
    }));
  }

  Cluster& cluster_;
  std::shared_ptr<Group> group_;
  int rank_;
  /// Background sums are done when they are asked for, but timed from when they were started.
  std::vector<std::pair<std::span<float>, double>> started_;
};

}  // namespace

void simulate_workers(int count, const Link& link, const std::function<void(Communicator&)>& work) {
  Cluster cluster{.link = link, .hosts = std::vector<Host>(count)};
  std::vector<int> hosts(count);
  std::iota(hosts.begin(), hosts.end(), 0);
  const auto everyone = std::make_shared<Group>(hosts);
  std::vector<std::exception_ptr> errors(count);
  const auto run = [&](int rank) {
    try {
      if (rank > 0) log::set_worker(rank);
      SimulatedCommunicator communicator(cluster, everyone, rank);
      work(communicator);
    } catch (const Abandoned&) {
      cluster.abandon();
    } catch (...) {
      errors[rank] = std::current_exception();
      cluster.abandon();
    }
  };
  {
    std::vector<std::jthread> others;
    try {
      for (int rank = 1; rank < count; ++rank) others.emplace_back(run, rank);
    } catch (const std::system_error& error) {
      cluster.abandon();
      fail("cannot start a thread for each of {} workers: {}", count, error.code().message());
    }
    run(0);
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace paceline
