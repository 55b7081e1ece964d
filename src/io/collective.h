/* Collective transfers, which run from the progress loop, one at a time for each file. The ranks compare footprints,
 * move the data in two phases or each for itself, and share the outcome. */
#pragma once

#include "io/transfer.h"

/* Never waits. `err`, unless it is MPI_SUCCESS, keeps this rank's data out and becomes everyone's outcome. */
void collective_transfer_start(struct transfer *transfer, int err, void (*finished)(struct transfer *, int err));
