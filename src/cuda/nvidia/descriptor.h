#pragma once

#include <cudnn.h>

#include <initializer_list>
#include <memory>
#include <string_view>
#include <vector>

#include "cuda/nvidia/calls.h"

namespace paceline::cuda::nvidia {

void check(cudnnStatus_t status, std::string_view activity);

/// An object of cuDNN's backend API. It keeps alive those that it was given or came from.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type);

  cudnnBackendDescriptor_t get() const { return handle_.get(); }

  template <class Value>
  Descriptor& set(cudnnBackendAttributeName_t name, std::initializer_list<Value> values) {
    check(cudnnBackendSetAttribute(get(), name, type_of(values.begin()), std::ssize(values),
                                   values.begin()),
          "describing a conv");
    return *this;
  }
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnHandle_t handle) {
    return set<cudnnHandle_t>(name, {handle});
  }
  Descriptor& set(cudnnBackendAttributeName_t name, const Descriptor& part);

  /// Once cuDNN has accepted it, it stands for good.
  cudnnStatus_t try_to_finish() const { return cudnnBackendFinalize(get()); }
  /// Throws RunError if it is not accepted.
  Descriptor finish() const;

  /// Of an attribute that has at most `most`.
  template <class Value>
  std::vector<Value> values(cudnnBackendAttributeName_t name, int64_t most) const {
    std::vector<Value> found(most);
    found.resize(read(name, type_of(found.data()), most, found.data()));
    return found;
  }
  std::vector<Descriptor> parts(cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type,
                                int64_t most) const;
  /// How many parts that attribute has.
  int64_t count_parts(cudnnBackendAttributeName_t name) const;

 private:
  using Type = cudnnBackendAttributeType_t;
  static Type type_of(const int64_t*) { return CUDNN_TYPE_INT64; }
  static Type type_of(const float*) { return CUDNN_TYPE_FLOAT; }
  static Type type_of(void* const*) { return CUDNN_TYPE_VOID_PTR; }
  static Type type_of(const cudnnHandle_t*) { return CUDNN_TYPE_HANDLE; }
  static Type type_of(const cudnnDataType_t*) { return CUDNN_TYPE_DATA_TYPE; }
  static Type type_of(const cudnnConvolutionMode_t*) { return CUDNN_TYPE_CONVOLUTION_MODE; }
  static Type type_of(const cudnnBackendHeurMode_t*) { return CUDNN_TYPE_HEUR_MODE; }
  static Type type_of(const cudnnBackendNumericalNote_t*) { return CUDNN_TYPE_NUMERICAL_NOTE; }
  static Type type_of(const cudnnBackendBehaviorNote_t*) { return CUDNN_TYPE_BEHAVIOR_NOTE; }

  int64_t read(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t most,
               void* values) const;

  /// First, so that they are released after this one.
  std::vector<Descriptor> kept_;
  std::shared_ptr<void> handle_;
};

}  // namespace paceline::cuda::nvidia
