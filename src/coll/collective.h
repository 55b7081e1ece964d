/* One call of a collective, and what the diagnosis may see of it. */
#pragma once

#include "coll/blocks.h"
#include "core/request.h"
#include "datatype/op.h"

/* The v and w forms are the plain ones with a spread. Where only the root has one, they are kinds of their own. */
enum collective_kind {
    COLL_BARRIER,
    COLL_BCAST,
    COLL_REDUCE,
    COLL_ALLREDUCE,
    COLL_REDUCE_SCATTER,
    COLL_ALLGATHER,
    COLL_ALLTOALL,
    COLL_SCAN,
    COLL_EXSCAN,
    COLL_GATHER,
    COLL_GATHERV,
    COLL_SCATTER,
    COLL_SCATTERV,
    COLL_NEIGHBOR_ALLGATHER,
    COLL_NEIGHBOR_ALLTOALL,
    COLL_KINDS
};

/* The arguments have been checked, and those that mean nothing on this rank are zero.
 *
 * A broadcast's buffer is `receive`. A reduction's `send` is its whole input, and when it is in place has the address
 * of `receive`; a reduce-scatter's `send` is cut into the ranks' shares, by counts alone. Elsewhere an address may be
 * MPI_IN_PLACE. */
struct collective {
    enum collective_kind kind;
    enum collective_form form;
    struct comm *comm;
    struct blocks send, receive;
    struct op *op;
    int root;
};

/* If set, sees each collective before it starts, and may refuse it. The communicator has not counted it yet. */
extern int (*collective_observer)(const struct collective *call);

/* Such as "allreduce". */
const char *collective_name(enum collective_kind kind);

/* The sends and receives that a collective's request is waiting for, some of which may be complete. Gives 0 for any
 * other request. */
int collective_awaited(const struct request *request, struct request *const **transfers);
