/* Making communicators. Each result is a reference, given up with object_release. */
#pragma once

#include "core/comm.h"

/* Collective. A duplicate with no attributes, hints or topology, for a window's or a file's own traffic. */
int comm_duplicate_private(struct comm *comm, struct comm **duplicate);

/* Collective. `*part` is NULL where the colour is MPI_UNDEFINED. */
int comm_split(struct comm *comm, int colour, int key, struct comm **part);
