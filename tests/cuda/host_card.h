#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "cuda/card.h"

namespace paceline::testing {

/// Host code behind the seam. It is as awkward as a card may be, and throws std::logic_error at
/// whatever CUDA would refuse:
/// - no work runs before a wait needs it, and the lanes, blocks and threads run in an extreme
/// order;
/// - its memory starts as NaNs, and the host can neither read nor write it;
/// - the rules for captures, and for NCCL, are enforced.
class HostCard final : public cuda::Card {
 public:
  struct Traits {
    /// The side lane runs as early as it may, and blocks and threads from the last to the first.
    /// Otherwise it runs as late as it may.
    bool contrary = false;
    /// The results that the libraries have no algorithm for. Products count as kOutput.
    std::set<cuda::Operand> declines;
    /// The libraries' results are multiplied by the first, and a dense layer's weight gradient by
    /// the second too.
    double fault = 1;
    double gradient_fault = 1;
    /// They leave out their last launch.
    bool replays_stop_short = false;
    double bytes = 1e10;
    char number = 0;
  };

  /// What it has been asked to do. A replay counts as one, whatever is in it.
  struct Usage {
    int launches = 0;
    int replays = 0;
    int captures = 0;
    int waits = 0;
    size_t uploaded_bytes = 0;
    size_t downloaded_bytes = 0;
    /// By their index in cuda::Kernel.
    std::set<size_t> kernels;
    std::set<size_t> kernels_in_parts;
    std::vector<cuda::Product> products;
    std::vector<cuda::Convolution> convolutions;
  };

  explicit HostCard(Traits traits) : traits_(std::move(traits)) {}

  Usage usage;

  std::string name() const override { return "the host's stand-in for a card"; }
  std::array<char, 16> identity() const override { return {traits_.number}; }
  double free_bytes() const override;
  std::shared_ptr<void> allocate(cuda::Memory memory, size_t bytes) override;
  void fill(void* on_card, uint8_t byte, size_t bytes) override;
  void upload(void* on_card, const void* from, size_t bytes) override;
  void download(void* to, const void* on_card, size_t bytes) override;
  void launch(cuda::Lane lane, const cuda::Kernel& kernel, const cuda::Cut& cut) override;
  bool multiply(cuda::Lane lane, const cuda::Product& product, const void* a, const void* b,
                void* c) override;
  bool convolve(cuda::Lane lane, const cuda::Convolution& convolution,
                const cuda::Operands& operands) override;
  void order(cuda::Lane later) override;
  std::unique_ptr<cuda::Replay> capture(const std::function<void()>& queue_work) override;
  int64_t mark() override;
  void wait(int64_t mark) override;
  void join(Communicator& peers) override { peers_ = &peers; }
  void sum(std::span<float> on_card) override { queue_sum(on_card); }
  void sum(std::span<double> on_card) override { queue_sum(on_card); }

 private:
  /// Without work, it makes its lane wait for the other.
  struct Entry {
    cuda::Lane lane;
    std::function<void()> work;
    /// The count of the other lane's entries that it waits for.
    int64_t after = 0;
  };

  struct LaneQueue {
    std::deque<Entry> entries;
    int64_t done = 0;

    int64_t queued() const { return done + std::ssize(entries); }
  };

  struct Capture {
    std::vector<Entry> entries;
    bool has_side = false;
    bool side_is_ahead = false;
  };

  LaneQueue& queue_of(cuda::Lane lane) { return lanes_[static_cast<int>(lane)]; }
  void queue(Entry entry);
  void advance(cuda::Lane lane, int64_t count);
  void set_access(bool open) const;
  void require_on_card(const void* start, size_t bytes = 1) const;
  void release(void* memory) noexcept;
  template <class Call>
  void note_library_call(std::vector<Call>& known, const Call& call, const cuda::Operands& arrays);
  template <class Number>
  void queue_sum(std::span<Number> on_card);

  Traits traits_;
  std::map<const std::byte*, size_t> on_card_;
  std::array<LaneQueue, cuda::kLanes> lanes_;
  std::optional<Capture> capture_;
  Communicator* peers_ = nullptr;
};

}  // namespace paceline::testing
