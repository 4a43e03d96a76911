#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace paceline {

using Bytes = std::vector<std::byte>;

/// The most bytes in one call, except for a broadcast: MPI counts in an int.
inline constexpr int64_t kMaxMessageBytes = 2'000'000'000;

struct Received {
  int sender = 0;
  Bytes content;
};

/// What one worker has sent, and how long it would have taken over a simulated link.
struct Usage {
  double seconds = 0;
  double bytes = 0;
  double messages = 0;
};

/// Joins one worker to the others of its group. One thread at a time uses it, except that any may
/// send, receive or abandon.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  // Every worker calls these in the same order, with the same sizes.

  /// Each gets the same sums, and the same again whenever the same values are summed.
  virtual void sum(std::span<float> values) = 0;
  virtual void sum(std::span<double> values) = 0;
  /// A sum that goes on in the background. `values` are out of bounds until finish_sums().
  virtual void start_sum(std::span<float> values) = 0;
  virtual void finish_sums() = 0;
  virtual void broadcast(std::span<std::byte> bytes, int root) = 0;
  /// `all` gets each worker's `own`, in order.
  virtual void gather_all(std::span<const std::byte> own, std::span<std::byte> all) = 0;
  /// Both have an equal block for each worker: the one for it, and the one from it.
  virtual void exchange(std::span<const std::byte> outgoing, std::span<std::byte> incoming) = 0;
  /// A communicator for the workers that name the same group, in their present order.
  virtual std::unique_ptr<Communicator> split(int group) = 0;

  /// Does not wait. Messages with one sender, receiver and tag keep their order.
  virtual void send(int receiver, int tag, std::shared_ptr<const Bytes> content) = 0;
  /// Waits, without using a core, for any of `senders`, which are all that can have sent with this
  /// tag. A simulation always waits for the first of them, and so repeats.
  virtual Received receive(std::span<const int> senders, int tag) = 0;

  /// After an error: makes this worker's other threads leave `receive`, with Abandoned.
  virtual void abandon() = 0;

  /// Since the start. Only a simulation counts.
  virtual Usage usage() { return {}; }
};

/// Thrown at those who wait for one that has failed. The cause is that one's own exception.
struct Abandoned : std::exception {
  const char* what() const noexcept override { return "another worker has failed"; }
};

// Every worker calls these too.

/// Whether it holds on any worker.
bool holds_on_any(Communicator& workers, bool condition);

/// The first worker's text.
std::string broadcast_text(Communicator& workers, std::string text);

/// Each worker's plain value, in order.
template <class Value>
std::vector<Value> gather_values(Communicator& workers, const Value& own) {
  std::vector<Value> all(workers.size());
  workers.gather_all(std::as_bytes(std::span(&own, 1)), std::as_writable_bytes(std::span(all)));
  return all;
}

}  // namespace paceline
