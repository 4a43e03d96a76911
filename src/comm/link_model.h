#pragma once

#include <algorithm>
#include <cmath>

#include "paceline/parallel.h"

namespace paceline {

/// What one worker sends for a collective operation, one message after the other.
struct Transfer {
  double messages = 0;
  double bytes = 0;

  double wire_seconds(const Link& link) const {
    return bytes * 8 / (link.megabits_per_second * 1e6);
  }
  double seconds(const Link& link) const {
    return messages * link.latency_microseconds * 1e-6 + wire_seconds(link);
  }
};

// These follow the usual algorithms of MPI libraries (Thakur, Rabenseifner and Gropp, 2005).

inline double doublings(int workers) {
  return std::ceil(std::log2(workers));
}

/// Recursive doubling, or a scatter of partial sums and then a gather, whichever is faster.
inline Transfer sum_transfer(double bytes, int workers, const Link& link) {
  const Transfer whole{doublings(workers), doublings(workers) * bytes};
  const Transfer scattered{2 * doublings(workers), 2 * bytes * (workers - 1) / workers};
  return whole.seconds(link) < scattered.seconds(link) ? whole : scattered;
}

inline Transfer broadcast_transfer(double bytes, int workers) {
  return {doublings(workers), bytes * std::min(doublings(workers), 2.0)};
}

/// Of a block from each worker to each other.
inline Transfer gather_transfer(double block_bytes, int workers) {
  return {doublings(workers), block_bytes * (workers - 1)};
}

inline Transfer exchange_transfer(double block_bytes, int workers) {
  return {workers - 1.0, block_bytes * (workers - 1)};
}

}  // namespace paceline
