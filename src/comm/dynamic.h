/* Intercommunicators to other jobs. Each call is collective over `comm`. Its other arguments matter only in the leader,
 * which may bring an error for all to return in their place. */
#pragma once

#include "comm/intercomm.h"
#include "runtime/dynamic.h"

int comm_accept(struct comm *comm, struct leadership leader, const char *port, struct comm **inter);
int comm_connect(struct comm *comm, struct leadership leader, const char *port, int64_t patience, struct comm **inter);
int comm_spawn(struct comm *comm, struct leadership leader, const struct spawn_command *commands, int count,
               struct comm **inter);

/* Between the two processes at the ends of a connected stream socket. */
int comm_join(struct comm *self, int socket, struct comm **inter);

/* In a spawned job, the intercommunicator to its parents until that is freed; otherwise NULL. */
extern struct comm *parent_comm;

/* Sets parent_comm, if this job was spawned. */
int comm_connect_to_parents(struct comm *world);
