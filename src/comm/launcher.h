#pragma once

#include "comm/world.h"

/// Being one of the processes of mpirun or srun. See also paceline/parallel.h.
namespace paceline {

/// Loads MPI on the first call. Throws InputError if this build has none, or not the launcher's.
Communicator& join_launched_workers(double timeout_seconds);

/// Open MPI pins each of a few processes to one core unless told otherwise. Undoes that.
void undo_default_pinning();

/// The workers of this machine, this one included, and those among them that may use its cores.
struct Neighbours {
  int on_host = 1;
  int on_cores = 1;
  /// This one's among those of the machine, from 0.
  int place = 0;
};

/// Every worker calls it.
Neighbours count_neighbours(Communicator& workers);

}  // namespace paceline
