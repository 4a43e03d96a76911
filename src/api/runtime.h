#pragma once

#include <new>
#include <string_view>

#include "paceline/runtime.h"

namespace paceline {

/// Throws InputError, which names the flag and the range, unless `value` lies in it.
void require_within(std::string_view flag, double value, double least, double most,
                    std::string_view unit = "");

/// Throws InputError if it is out of range.
int thread_count(const Compute& compute);

[[noreturn]] void fail_out_of_memory(std::string_view activity);

/// Goes round each call of the public API. `activity` is such as "training".
template <class Work>
auto explain_bad_alloc(std::string_view activity, const Work& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    fail_out_of_memory(activity);
  }
}

}  // namespace paceline
