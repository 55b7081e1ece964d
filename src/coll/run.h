/* The engine that runs schedules. After an error it goes on, so that the other ranks are not left waiting, and reports
 * the first at the end.
 *
 * A rank that has missed some data, because a process was lost, passes the failure on. In place of each message it
 * sends one that no schedule has: an empty one, or in a barrier one byte.
 *
 * On a communicator that refuses collectives, no step is taken. */
#pragma once

#include "coll/schedule.h"

/* Where a schedule's messages go. The two differ on an intercommunicator. */
struct routes {
    struct partner local, remote;
};

int run_blocking(const struct schedule *schedule, const struct routes *routes);

/* Takes over a schedule from malloc. A persistent request starts inactive; the other kind has begun on return. */
struct request *run_in_background(struct schedule *schedule, const struct routes *routes, bool persistent);

/* The error for data of another size than the receiver's arguments describe. */
COLD int refuse_size(int rank, MPI_Count sent, MPI_Count expected);
