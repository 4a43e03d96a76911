#include "cuda/nvidia/descriptor.h"

#include <algorithm>

#include "base/error.h"

namespace paceline::cuda::nvidia {

void check(cudnnStatus_t status, std::string_view activity) {
  if (status != CUDNN_STATUS_SUCCESS)
    fail("cuDNN failed while {}: {}", activity, cudnnGetErrorString(status));
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) {
  cudnnBackendDescriptor_t made = nullptr;
  check(cudnnBackendCreateDescriptor(type, &made), "describing a conv");
  handle_ = {made, Release<cudnnBackendDestroyDescriptor>()};
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name, const Descriptor& part) {
  cudnnBackendDescriptor_t value = part.get();
  check(cudnnBackendSetAttribute(get(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &value),
        "describing a conv");
  kept_.push_back(part);
  return *this;
}

Descriptor Descriptor::finish() const {
  check(try_to_finish(), "checking the description of a conv");
  return *this;
}

/// cuDNN fills descriptors that the caller has made.
std::vector<Descriptor> Descriptor::parts(cudnnBackendAttributeName_t name,
                                          cudnnBackendDescriptorType_t type, int64_t most) const {
  std::vector<Descriptor> found;
  std::vector<cudnnBackendDescriptor_t> handles;
  for (int64_t index = 0; index < most; ++index) {
    found.emplace_back(type).kept_ = {*this};
    handles.push_back(found.back().get());
  }
  if (most > 0)
    found.erase(found.begin() + read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most, handles.data()),
                found.end());
  return found;
}

int64_t Descriptor::count_parts(cudnnBackendAttributeName_t name) const {
  int64_t count = 0;
  check(cudnnBackendGetAttribute(get(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &count, nullptr),
        "planning a conv");
  return count;
}

int64_t Descriptor::read(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                         int64_t most, void* values) const {
  int64_t count = 0;
  check(cudnnBackendGetAttribute(get(), name, type, most, &count, values), "planning a conv");
  return std::min(count, most);
}

}  // namespace paceline::cuda::nvidia
