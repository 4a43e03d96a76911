#include "cuda/host_card.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "base/buffer.h"
#include "cuda/host_work.h"

namespace paceline::testing {
namespace {

using cuda::Lane;

void require(bool condition, const char* rule) {
  if (!condition) throw std::logic_error(rule);
}

Lane other_than(Lane lane) {
  return lane == Lane::kMain ? Lane::kSide : Lane::kMain;
}

class CallingReplay final : public cuda::Replay {
 public:
  explicit CallingReplay(std::function<void()> action) : action_(std::move(action)) {}
  void launch() override { action_(); }

 private:
  std::function<void()> action_;
};

}  // namespace

double HostCard::free_bytes() const {
  double left = traits_.bytes;
  for (const auto& [start, bytes] : on_card_) left -= static_cast<double>(bytes);
  return left;
}

std::shared_ptr<void> HostCard::allocate(cuda::Memory memory, size_t bytes) {
  require(!capture_ && bytes > 0, "an allocation is captured, or empty");
  const auto pages = std::make_shared<Buffer<std::byte>>(bytes);
  std::memset(pages->data(), 0xFF, bytes);
  if (memory == cuda::Memory::kCard) {
    on_card_[pages->data()] = bytes;
    mprotect(pages->data(), bytes, PROT_NONE);
  }
  return {pages->data(), [this, pages](void* start) { release(start); }};
}

/// cudaFree waits for the card. What is left after an error is dropped.
void HostCard::release(void* memory) noexcept {
  for (LaneQueue& lane : lanes_) {
    if (std::uncaught_exceptions() > 0) lane = {.done = lane.queued()};
  }
  if (!queue_of(Lane::kMain).entries.empty()) finish();
  on_card_.erase(static_cast<std::byte*>(memory));
}

void HostCard::require_on_card(const void* start, size_t bytes) const {
  const auto* first = static_cast<const std::byte*>(start);
  const auto after = on_card_.upper_bound(first);
  require(after != on_card_.begin() &&
              first + bytes <= std::prev(after)->first + std::prev(after)->second,
          "an array is not in the card's memory");
}

void HostCard::fill(void* on_card, uint8_t byte, size_t bytes) {
  require_on_card(on_card, bytes);
  queue({Lane::kMain, [=] { std::memset(on_card, byte, bytes); }});
}

void HostCard::upload(void* on_card, const void* from, size_t bytes) {
  require(!capture_, "a copy is captured");
  require_on_card(on_card, bytes);
  usage.uploaded_bytes += bytes;
  queue({Lane::kMain, [=] { std::memcpy(on_card, from, bytes); }});
}

void HostCard::download(void* to, const void* on_card, size_t bytes) {
  require(!capture_, "a copy is captured");
  require_on_card(on_card, bytes);
  usage.downloaded_bytes += bytes;
  queue({Lane::kMain, [=] { std::memcpy(to, on_card, bytes); }});
}

void HostCard::launch(Lane lane, const cuda::Kernel& kernel, const cuda::Cut& cut) {
  require(cut.blocks > 0, "a launch has no blocks");
  usage.launches += capture_ ? 0 : 1;
  usage.kernels.insert(kernel.index());
  if (cut.parts > 1) usage.kernels_in_parts.insert(kernel.index());
  queue({lane, [=, this] { run_kernel(kernel, cut, traits_.contrary); }});
}

template <class Call>
void HostCard::note_library_call(std::vector<Call>& known, const Call& call,
                                 const cuda::Operands& arrays) {
  for (const void* array : arrays) {
    require_on_card(array);
    require(reinterpret_cast<uintptr_t>(array) % cuda::kAlignmentBytes == 0,
            "a library's array is not aligned");
  }
  usage.launches += capture_ ? 0 : 1;
  if (std::ranges::count(known, call) > 0) return;
  require(!capture_, "a library's first call of a size is captured");
  known.push_back(call);
}

bool HostCard::multiply(Lane lane, const cuda::Product& product, const void* a, const void* b,
                        void* c) {
  require(std::min({product.rows, product.columns, product.terms}) > 0, "a matrix is empty");
  require(product.bf16 || !product.bf16_result, "cuBLASLt has no bf16 result of fp32 factors");
  note_library_call(usage.products, product, {const_cast<void*>(a), const_cast<void*>(b), c});
  if (traits_.declines.contains(cuda::Operand::kOutput)) return false;
  queue({lane, [=, this] {
           run_product(product, a, b, c,
                       traits_.fault * (product.transposes_b ? traits_.gradient_fault : 1));
         }});
  return true;
}

bool HostCard::convolve(Lane lane, const cuda::Convolution& convolution,
                        const cuda::Operands& operands) {
  require(convolution.samples > 0, "a conv is empty");
  note_library_call(usage.convolutions, convolution, operands);
  if (traits_.declines.contains(convolution.result)) return false;
  queue({lane, [=, this] { run_convolution(convolution, operands, traits_.fault); }});
  return true;
}

void HostCard::order(Lane later) {
  queue({later});
}

void HostCard::queue(Entry entry) {
  if (!capture_) {
    if (!entry.work) entry.after = queue_of(other_than(entry.lane)).queued();
    return queue_of(entry.lane).entries.push_back(std::move(entry));
  }
  const bool forks = entry.lane == Lane::kSide && !entry.work;
  const bool joins = entry.lane == Lane::kMain && !entry.work;
  capture_->has_side |= forks;
  require(capture_->has_side || (entry.lane == Lane::kMain && !joins),
          "a capture uses a lane that has not joined it");
  if (entry.lane == Lane::kSide || joins) capture_->side_is_ahead = !joins;
  capture_->entries.push_back(std::move(entry));
}

std::unique_ptr<cuda::Replay> HostCard::capture(const std::function<void()>& queue_work) {
  ++usage.captures;
  capture_ = Capture();
  queue_work();
  Capture captured = *std::exchange(capture_, std::nullopt);
  require(!captured.side_is_ahead, "a capture ends with work left in the side lane");
  if (traits_.replays_stop_short) captured.entries.pop_back();
  return std::make_unique<CallingReplay>([this, entries = std::move(captured.entries)] {
    ++usage.replays;
    for (const Entry& entry : entries) queue(entry);
  });
}

int64_t HostCard::mark() {
  require(!capture_, "a mark is captured");
  return queue_of(Lane::kMain).queued();
}

void HostCard::wait(int64_t mark) {
  ++usage.waits;
  set_access(true);
  advance(Lane::kMain, mark);
  set_access(false);
}

void HostCard::advance(Lane lane, int64_t count) {
  LaneQueue& own = queue_of(lane);
  const LaneQueue& side = queue_of(Lane::kSide);
  while (own.done < count) {
    while (traits_.contrary && lane == Lane::kMain && !side.entries.empty() &&
           side.entries.front().after <= own.done)
      advance(Lane::kSide, side.done + 1);
    const Entry entry = std::move(own.entries.front());
    own.entries.pop_front();
    ++own.done;
    entry.work ? entry.work() : advance(other_than(lane), entry.after);
  }
}

void HostCard::set_access(bool open) const {
  for (const auto& [start, bytes] : on_card_)
    mprotect(const_cast<std::byte*>(start), bytes, open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

template <class Number>
void HostCard::queue_sum(std::span<Number> on_card) {
  require(peers_ != nullptr, "the card has joined no others");
  require_on_card(on_card.data(), on_card.size_bytes());
  const std::array<size_t, 2> call{on_card.size_bytes(), capture_ ? 1U : 0U};
  queue({Lane::kMain, [=, this] {
           require(std::ranges::count(gather_values(*peers_, call), call) == peers_->size(),
                   "the workers' sums differ in size, or in being captured");
           peers_->sum(on_card);
         }});
}

template void HostCard::queue_sum(std::span<float> on_card);
template void HostCard::queue_sum(std::span<double> on_card);

}  // namespace paceline::testing
