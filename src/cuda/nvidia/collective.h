#pragma once

#include <nccl.h>

#include <string_view>

#include "comm/communicator.h"

namespace paceline::cuda::nvidia {

/// NCCL, between the current cards of all the workers. It never blocks, so that every wait has a
/// deadline.
class Collective {
 public:
  /// Every worker makes one.
  Collective(Communicator& peers, double timeout_seconds);
  Collective(const Collective&) = delete;
  Collective& operator=(const Collective&) = delete;
  /// After all the graphs that have captured it.
  ~Collective();

  void sum(void* on_card, size_t count, ncclDataType_t type, cudaStream_t stream);

  /// Throws RunError if it has failed in the background.
  void require_health();
  /// Makes its kernels stop waiting for the others.
  void give_up();

 private:
  ncclResult_t state() const;
  void complete(ncclResult_t status, std::string_view activity);

  ncclComm_t communicator_ = nullptr;
  double timeout_seconds_;
};

}  // namespace paceline::cuda::nvidia
