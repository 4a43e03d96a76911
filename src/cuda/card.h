#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "comm/communicator.h"
#include "cuda/kernels/kernels.h"

/// The seam: all that the back end asks of a GPU and of NVIDIA's libraries. `nvidia/` has the real
/// side, in a module that is loaded on request. The tests have host code in its place.
namespace paceline::cuda {

/// Work in one lane runs in order, and beside that in the other.
enum class Lane { kMain, kSide };
inline constexpr int kLanes = 2;

enum class Memory {
  kCard,
  /// The host's, which the card can copy to and from while the host goes on.
  kPinned,
};

/// Of every allocation, and of every array that a library gets.
inline constexpr int kAlignmentBytes = 256;

/// C = op(A) op(B), as BLAS has it: column by column, with no gaps. Sums are in fp32, without TF32.
struct Product {
  /// C's, and the length of each sum.
  int rows;
  int columns;
  int terms;
  bool transposes_a;
  bool transposes_b;
  /// Whether A and B are in bf16, and whether C is. It can be only if they are.
  bool bf16;
  bool bf16_result;

  bool operator==(const Product&) const = default;
};

/// The three arrays of a conv, or their gradients.
enum class Operand { kInput, kWeights, kOutput };

/// One pass of a conv, which works out one operand from the two others. All have their channels
/// last. Sums are in fp32, without TF32.
struct Convolution {
  Operand result;
  int samples;
  Shape input;
  Shape output;
  Window window;
  bool bf16;

  bool operator==(const Convolution&) const = default;
};

/// In the order of Operand.
using Operands = std::array<void*, 3>;

/// Captured work, which is queued with a single call.
class Replay {
 public:
  virtual ~Replay() = default;
  virtual void launch() = 0;
};

/// Calls queue their work and return; where they name no lane, in the main one. They throw
/// RunError. One thread uses a card at a time, and it must outlive its memory and replays.
class Card {
 public:
  virtual ~Card() = default;

  /// Such as "NVIDIA H100 80GB HBM3".
  virtual std::string name() const = 0;
  /// The same for two workers only if they share the card.
  virtual std::array<char, 16> identity() const = 0;

  virtual double free_bytes() const = 0;
  /// With any content. Throws RunError if there is no room.
  virtual std::shared_ptr<void> allocate(Memory memory, size_t bytes) = 0;
  virtual void fill(void* on_card, uint8_t byte, size_t bytes) = 0;
  /// The host's side must stay as it is, or is not there, until a wait.
  virtual void upload(void* on_card, const void* from, size_t bytes) = 0;
  virtual void download(void* to, const void* on_card, size_t bytes) = 0;

  virtual void launch(Lane lane, const Kernel& kernel, const Cut& cut) = 0;
  /// These give the same bytes each time. They do nothing, and return false, if the library has no
  /// such algorithm. The first call for each size must not be captured.
  virtual bool multiply(Lane lane, const Product& product, const void* a, const void* b,
                        void* c) = 0;
  virtual bool convolve(Lane lane, const Convolution& convolution, const Operands& operands) = 0;

  /// Further work in `later` waits for all that is now in the other lane.
  virtual void order(Lane later) = 0;
  /// Records what `queue_work` queues, and runs none of it. That must be neither a copy nor a wait,
  /// and the main lane must end after the side lane.
  virtual std::unique_ptr<Replay> capture(const std::function<void()>& queue_work) = 0;

  /// Names the point that the main lane's queue has reached.
  virtual int64_t mark() = 0;
  /// Throws RunError if the work has failed, or has not got there by the deadline.
  virtual void wait(int64_t mark) = 0;
  void finish() { wait(mark()); }

  /// Every worker calls it, each with a card of its own.
  virtual void join(Communicator& peers) = 0;
  /// Over the cards that joined, which must all queue, and all capture, the same sums.
  virtual void sum(std::span<float> on_card) = 0;
  virtual void sum(std::span<double> on_card) = 0;
};

/// The module's one entry point. `place` is the worker's among those of its host, which take the
/// cards in turn. Throws InputError, saying what is missing, if there is none to use.
using OpenCard = Card*(int place, double timeout_seconds);
inline constexpr const char* kOpenCardSymbol = "paceline_open_card";

}  // namespace paceline::cuda
