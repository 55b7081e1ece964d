/* The hints that a communicator keeps. */
#pragma once

#include "object/comm.h"
#include "object/info.h"

/* Takes those of `hints` that are known and well formed. Either may be NULL. */
void comm_take_hints(struct comm *comm, const struct info *hints);

/* A new info object with every known hint and its value. */
struct info *comm_report_hints(const struct comm *comm);
