#pragma once

#include <cstdint>
#include <functional>

#include "base/team.h"

namespace paceline {

/// Calls `task(index)` for each index below `count`, on up to `threads` threads, each of which
/// takes the next when it is free. If tasks throw, the exception of the lowest index is passed on,
/// so a message does not depend on timing.
void run_tasks(int64_t count, int threads, const std::function<void(int64_t)>& task);

/// The same for runs of `rows` that each have enough values, at `row_values` a row, to be worth it.
void run_over_rows(int64_t rows, int64_t row_values, int threads,
                   const std::function<void(Range)>& task);

}  // namespace paceline
