/* Ports, where two leaders that know nothing of each other find a line. A port's name is its owner's card and a
 * number, so reaching it needs nothing of the launcher. */
#pragma once

#include "core/request.h"

/* Unless it is `for_other_nodes`, it may work only on this one. */
int port_open(bool for_other_nodes, char name[MPI_MAX_PORT_NAME]);

/* Refuses those who are still waiting. */
int port_close(const char *name);

/* Each waits for a caller of the other; `patience` is in nanoseconds, and 0 has no end. The caller leads `comm`, and
 * stops waiting if that fails. It releases the line's communicator. */
int port_accept(const char *name, const struct comm *comm, int64_t patience, struct partner *line);
int port_connect(const char *name, const struct comm *comm, int64_t patience, struct partner *line);
