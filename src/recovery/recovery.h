/* Carrying on after a death: the operations of ULFM, the MPI Forum's draft on fault tolerance.
 *
 * The engine ends the transfers with a process that it has lost. This room makes a death known to all, ends what waits
 * for it at second hand, and lets the survivors agree. Callers hold the whole lock. */
#pragma once

#include "core/request.h"

/* Ends the communicator's pending and later operations on all its members, but for agreeing and shrinking. */
void comm_revoke(struct comm *comm);
bool comm_is_revoked(const struct comm *comm);

/* `handler` learns of each dead member of each communicator. It may not wait. */
void comms_on_death(void (*handler)(struct comm *comm, int process));

/* The members that this process knows to be dead, or of those the acknowledged ones. Later deaths go at the end. */
struct group *comm_failed_group(struct comm *comm, bool only_acknowledged);

/* Acknowledges up to the first `count` of those, and returns how many are acknowledged. */
int comm_acknowledge(struct comm *comm, int count);

/* Collective over the living. On completion `*flag` is the bitwise and of those given in the remote group. */
struct request *comm_start_agreement(struct comm *comm, int *flag);

/* Collective over the living. `*shrunk` may be used only when the request has completed. */
struct request *comm_start_shrinking(struct comm *comm, struct comm **shrunk);
