#pragma once

#include <functional>

#include "comm/communicator.h"
#include "paceline/parallel.h"

namespace paceline {

/// Calls `work` for each of `count` workers on a thread of its own, the first on the caller's, and
/// waits for all. If one throws, the others are made to leave, and its exception is passed on.
///
/// Each thread has a clock, which its own processor time moves on, as do transfers over `link` and
/// waiting for others. Nothing but Usage depends on these clocks.
void simulate_workers(int count, const Link& link, const std::function<void(Communicator&)>& work);

}  // namespace paceline
