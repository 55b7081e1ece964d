/* Random datatypes, each beside its type map written out in full as the standard defines it. */
#pragma once

#include "datatype/datatype.h"

struct model {
    struct datatype *type; /* a reference, not committed */
    int count;
    struct map_entry {
        int64_t displacement;
        MPI_Datatype basic; /* or MPI_LB or MPI_UB */
    } * entries;
};

struct bounds {
    int64_t size, lb, ub, true_lb, true_ub;
};

struct model model_random(uint64_t *seed, int depth);
struct bounds model_bounds(const struct model *model);
void model_free(struct model *model);
