/* Which ranks read and write for the others in a collective access. */
#pragma once

#include "object/comm.h"

struct aggregators {
    int *ranks;      /* all of them, the best first: the first rank of each node, then the second of each, and so on */
    int usual_count; /* how many serve when no hint says */
    bool one_node;
};

/* Gives the same on every rank, with no communication. The caller frees `ranks`. */
struct aggregators aggregators_choose(const struct comm *comm);
