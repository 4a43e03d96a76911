#pragma once

#include <exception>

#include "learner/reducer.h"

namespace paceline::cpu {

/// Holds back a reducer's exception until the step is over, since a thread that left in mid-step
/// would leave the others waiting for ever.
class DeferringReducer final : public Reducer {
 public:
  explicit DeferringReducer(Reducer* reducer) : reducer_(reducer) {}

  void sum(std::span<double> values) override {
    attempt([&] { reducer_->sum(values); });
  }
  void ready(std::span<float> bucket) override {
    attempt([&] { reducer_->ready(bucket); });
  }
  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  template <class Call>
  void attempt(const Call& call) {
    if (reducer_ == nullptr || error_) return;
    try {
      call();
    } catch (...) {
      error_ = std::current_exception();
    }
  }

  Reducer* reducer_;
  std::exception_ptr error_;
};

}  // namespace paceline::cpu
