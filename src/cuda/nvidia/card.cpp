// The module: a Card on NVIDIA's runtime and libraries.

#include "cuda/card.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "cuda/nvidia/blas.h"
#include "cuda/nvidia/collective.h"
#include "cuda/nvidia/dnn.h"
#include "cuda/nvidia/kernels.h"

namespace paceline::cuda::nvidia {
namespace {

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using CapturedGraph = Owned<cudaGraph_t, cudaGraphDestroy>;

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "starting");
  return Stream(stream);
}

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "starting");
  return Event(event);
}

class GraphReplay final : public Replay {
 public:
  GraphReplay(const CapturedGraph& graph, cudaStream_t stream) : stream_(stream) {
    cudaGraphExec_t made = nullptr;
    check(cudaGraphInstantiateWithFlags(&made, graph.get(), 0), "preparing a graph");
    executable_.reset(made);
    check(cudaGraphUpload(made, stream), "preparing a graph");
  }

  void launch() override {
    check(cudaGraphLaunch(executable_.get(), stream_), "launching a graph");
  }

 private:
  cudaStream_t stream_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
};

class NvidiaCard final : public Card {
 public:
  NvidiaCard(int device, const cudaDeviceProp& properties, double timeout_seconds)
      : device_(device), name_(properties.name), timeout_seconds_(timeout_seconds) {
    std::ranges::copy(properties.uuid.bytes, identity_.begin());
    make_current();
    for (LaneState& lane : lanes_) lane.stream = make_stream();
    for (Event& event : marks_) event = make_event();
    handover_ = make_event();
  }

  std::string name() const override { return name_; }
  std::array<char, 16> identity() const override { return identity_; }

  double free_bytes() const override {
    make_current();
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "measuring memory");
    return static_cast<double>(free);
  }

  std::shared_ptr<void> allocate(Memory memory, size_t bytes) override {
    make_current();
    if (memory == Memory::kCard) return allocate_on_card(bytes);
    void* pinned = nullptr;
    check(cudaMallocHost(&pinned, bytes), "pinning host memory");
    return {pinned, Release<cudaFreeHost>()};
  }

  void fill(void* on_card, uint8_t byte, size_t bytes) override {
    check(cudaMemsetAsync(on_card, byte, bytes, stream()), "filling memory");
  }
  void upload(void* on_card, const void* from, size_t bytes) override {
    check(cudaMemcpyAsync(on_card, from, bytes, cudaMemcpyHostToDevice, stream()), "copying");
  }
  void download(void* to, const void* on_card, size_t bytes) override {
    check(cudaMemcpyAsync(to, on_card, bytes, cudaMemcpyDeviceToHost, stream()), "copying");
  }

  void launch(Lane lane, const Kernel& kernel, const Cut& cut) override {
    check(launch_kernel(stream(lane), kernel, cut), "launching a kernel");
  }
  bool multiply(Lane lane, const Product& product, const void* a, const void* b, void* c) override {
    return library(lane, &LaneState::blas).multiply(product, a, b, c);
  }
  bool convolve(Lane lane, const Convolution& convolution, const Operands& operands) override {
    return library(lane, &LaneState::dnn).convolve(convolution, operands);
  }

  void order(Lane later) override {
    const Lane earlier = later == Lane::kMain ? Lane::kSide : Lane::kMain;
    check(cudaEventRecord(handover_.get(), stream(earlier)), "ordering streams");
    check(cudaStreamWaitEvent(stream(later), handover_.get(), 0), "ordering streams");
  }

  std::unique_ptr<Replay> capture(const std::function<void()>& queue_work) override {
    // Relaxed, since NCCL's threads and simulated workers make calls of their own meanwhile.
    check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed), "capturing a graph");
    cudaGraph_t made = nullptr;
    try {
      queue_work();
    } catch (...) {
      if (cudaStreamEndCapture(stream(), &made) == cudaSuccess) cudaGraphDestroy(made);
      throw;
    }
    check(cudaStreamEndCapture(stream(), &made), "capturing a graph");
    return std::make_unique<GraphReplay>(CapturedGraph(made), stream());
  }

  int64_t mark() override {
    check(cudaEventRecord(event_of(++last_mark_), stream()), "running");
    return last_mark_;
  }

  void wait(int64_t mark) override {
    cudaError_t status = cudaSuccess;
    poll(timeout_seconds_, [&] {
      status = cudaEventQuery(event_of(mark));
      if (status == cudaErrorNotReady && collective_) collective_->require_health();
      return status != cudaErrorNotReady;
    });
    if (status == cudaSuccess) return;
    card_is_stuck = true;
    if (collective_) collective_->give_up();
    if (status != cudaErrorNotReady) check(status, "running");
    fail(
        "{} has not finished its steps after {} s{}. If they take that long, raise "
        "--worker-timeout",
        name_, timeout_seconds_, collective_ ? ", or waits for another worker's card" : "");
  }

  void join(Communicator& peers) override {
    make_current();
    collective_.emplace(peers, timeout_seconds_);
  }
  void sum(std::span<float> on_card) override {
    collective_.value().sum(on_card.data(), on_card.size(), ncclFloat32, stream());
  }
  void sum(std::span<double> on_card) override {
    collective_.value().sum(on_card.data(), on_card.size(), ncclFloat64, stream());
  }

 private:
  struct LaneState {
    Stream stream;
    /// Each starts at its first use, since loading its kernels is slow.
    std::optional<Blas> blas;
    std::optional<Dnn> dnn;
  };

  /// It is a setting of the calling thread.
  void make_current() const { check(cudaSetDevice(device_), "choosing the card"); }

  cudaStream_t stream(Lane lane = Lane::kMain) const {
    make_current();
    return lanes_[static_cast<int>(lane)].stream.get();
  }

  template <class Library>
  Library& library(Lane lane, std::optional<Library> LaneState::* member) {
    cudaStream_t own = stream(lane);
    std::optional<Library>& started = lanes_[static_cast<int>(lane)].*member;
    return started ? *started : started.emplace(own);
  }

  /// A mark whose event has been used again waits for a later point, which does as well.
  cudaEvent_t event_of(int64_t mark) const { return marks_[mark % marks_.size()].get(); }

  int device_;
  std::string name_;
  std::array<char, 16> identity_{};
  double timeout_seconds_;
  std::array<LaneState, kLanes> lanes_;
  std::array<Event, 4> marks_;
  int64_t last_mark_ = 0;
  Event handover_;
  std::optional<Collective> collective_;
};

std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

int count_cards() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
    reject("--device cuda needs NVIDIA's driver, and this machine has none");
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    reject("NVIDIA's driver supports CUDA {}, but this build needs {}; update the driver",
           version_text(driver), version_text(CUDART_VERSION));
  }
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0))
    reject("NVIDIA's driver finds no card; see nvidia-smi and CUDA_VISIBLE_DEVICES");
  if (status != cudaSuccess)
    reject("NVIDIA's driver cannot be used: {}", cudaGetErrorString(status));
  return count;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] Card* paceline_open_card(int place,
                                                                   double timeout_seconds) {
  constexpr int kOldestGeneration = 8;
  const int device = place % count_cards();
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "starting");
  if (properties.major < kOldestGeneration) {
    reject("{} has compute capability {}.{}, but Paceline needs {}.0 or more", properties.name,
           properties.major, properties.minor, kOldestGeneration);
  }
  return new NvidiaCard(device, properties, timeout_seconds);
}

}  // namespace paceline::cuda::nvidia
