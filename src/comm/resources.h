/* Splitting a communicator by the resources that its processes share. */
#pragma once

#include "object/comm.h"
#include "object/info.h"

/* Collective. `type` is an MPI_COMM_TYPE_ or MPI_UNDEFINED. An unguided split names its resource in `hints`, which may
 * be NULL. `*part` is NULL for a process that has no one resource of the kind. */
int comm_split_by_resource(struct comm *comm, int type, int key, struct info *hints, struct comm **part);

/* A new info object that says for each kind of resource whether this thread is bound within one. */
struct info *resources_describe(void);
