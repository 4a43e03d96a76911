#pragma once

#include <mpi.h>

#include <memory>

#include "comm/communicator.h"
#include "comm/mpi/watchdog.h"

namespace paceline::mpi {

/// Takes over `group`. Any error of MPI ends the job, by MPI's default handler.
std::unique_ptr<Communicator> make_communicator(MPI_Comm group, Activity& activity);

}  // namespace paceline::mpi
