/* Finding the deaths that no launcher announces. Each process watches the next one round the ring of its job, and of
 * each communicator that it shares with another job. */
#pragma once

#include "object/comm.h"

void lookout_watch(struct comm *comm);

/* For each tick in which a process is watched or waited for. */
void lookout_check(int process);
