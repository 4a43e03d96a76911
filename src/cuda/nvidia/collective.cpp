#include "cuda/nvidia/collective.h"

#include <chrono>
#include <cstdlib>
#include <future>
#include <span>
#include <thread>
#include <utility>

#include "base/error.h"
#include "cuda/nvidia/calls.h"

namespace paceline::cuda::nvidia {
namespace {

[[noreturn]] void fail_with(ncclResult_t status, std::string_view activity) {
  fail("NCCL failed while {}: {}. NCCL_DEBUG=WARN may tell more", activity,
       status == ncclInProgress ? "no answer in time; see --worker-timeout"
                                : ncclGetErrorString(status));
}

/// On a thread of its own, since the call does not return while any graph has captured a sum, and
/// may wait for other workers.
std::future<ncclResult_t> start_to_abort(ncclComm_t communicator) {
  std::packaged_task<ncclResult_t()> task([communicator] { return ncclCommAbort(communicator); });
  std::future<ncclResult_t> result = task.get_future();
  std::thread(std::move(task)).detach();
  return result;
}

}  // namespace

Collective::Collective(Communicator& peers, double timeout_seconds)
    : timeout_seconds_(timeout_seconds) {
  constexpr std::string_view kActivity = "joining the cards";
  // Sums inside an NVSwitch do not always repeat.
  setenv("NCCL_NVLS_ENABLE", "0", /*overwrite=*/0);
  ncclUniqueId id{};
  if (peers.rank() == 0) {
    if (const ncclResult_t status = ncclGetUniqueId(&id); status != ncclSuccess)
      fail_with(status, kActivity);
  }
  peers.broadcast(std::as_writable_bytes(std::span(&id, 1)), 0);
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  complete(ncclCommInitRankConfig(&communicator_, peers.size(), id, peers.rank(), &config),
           kActivity);
}

/// Every sum has been waited for. ncclCommDestroy could wait for a worker that has failed.
Collective::~Collective() {
  constexpr std::chrono::seconds kPatience(5);
  if (communicator_ != nullptr &&
      start_to_abort(communicator_).wait_for(kPatience) != std::future_status::ready)
    card_is_stuck = true;
}

void Collective::sum(void* on_card, size_t count, ncclDataType_t type, cudaStream_t stream) {
  complete(ncclAllReduce(on_card, on_card, count, type, ncclSum, communicator_, stream), "summing");
}

void Collective::require_health() {
  const ncclResult_t status = state();
  if (status == ncclSuccess || status == ncclInProgress) return;
  give_up();
  fail_with(status, "summing");
}

void Collective::give_up() {
  card_is_stuck = true;
  if (communicator_ != nullptr) start_to_abort(std::exchange(communicator_, nullptr));
}

ncclResult_t Collective::state() const {
  ncclResult_t state = ncclSuccess;
  const ncclResult_t status = ncclCommGetAsyncError(communicator_, &state);
  return status != ncclSuccess ? status : state;
}

/// A call's work is on the stream only once it is no longer in progress.
void Collective::complete(ncclResult_t status, std::string_view activity) {
  if (status == ncclSuccess || status == ncclInProgress)
    poll(timeout_seconds_, [&] { return (status = state()) != ncclInProgress; });
  if (status == ncclSuccess) return;
  give_up();
  fail_with(status, activity);
}

}  // namespace paceline::cuda::nvidia
