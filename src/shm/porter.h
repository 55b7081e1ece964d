/* The porter: a thread that sleeps at a Unix socket, and hands this process's segments to whoever knows their keys.
 *
 * The socket is an abstract one, which belongs to the network namespace. So it works between containers with user, PID,
 * mount and IPC namespaces of their own, for processes that cannot be traced, and while this process computes. */
#pragma once

#include "base/packet.h"
#include "shm/segment.h"

enum { MOST_GIFTS = 2 };

/* What a process brings when it asks for a segment. */
struct gifts {
    uint64_t words[MOST_GIFTS];
    const struct segment *segments[MOST_GIFTS];
};

/* Runs in the porter's thread, before it answers. `err` says why the segments have not arrived. An error that it
 * returns is the answer. */
typedef int gift_taker(void *context, const struct gifts *gifts, int err);

int porter_start(void);
void porter_stop(void);

/* Equal for processes that can reach each other's porters, and 0 while this one has none. */
uint64_t porter_realm(void);

/* Takes over the segment, until it is withdrawn. `take` may be NULL. */
void porter_offer(struct segment *segment, gift_taker *take, void *context, struct segment_name *name);
void porter_withdraw(const struct segment_name *name);

/* Whether the process that offered it still runs. */
bool porter_is_there(const struct segment_name *name);

/* The caller closes the segment. `gifts` may be NULL. `owner` is the other's process id here, or 0 if it has none.
 * The error is MPI_ERR_PROC_ABORTED when the other is gone. */
int porter_fetch(const struct segment_name *name, const struct gifts *gifts, struct segment *segment, int *owner);
