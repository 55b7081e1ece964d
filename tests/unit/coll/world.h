/* An imagined job, in which any rank's schedule can be built and read without a process or a byte of data. */
#pragma once

#include "coll/build.h"

struct world {
    enum collective_kind kind;
    int size, root;
    MPI_Count bytes; /* of a block, or of the whole vector where there are no blocks */
    int node_size;   /* 1 puts each rank on a node of its own */
    enum { IN_BLOCKS, CYCLIC, SCATTERED } mapping;
    bool in_place;
    bool ignores_nodes; /* the schedules are built as if each rank had a node of its own */
};

/* Where a byte came from. `shape` depends on how operands were grouped, `order` only on their order. */
struct origin {
    uint64_t shape, order, weight;
    int hops; /* the longest chain of messages behind it */
};

struct cost {
    int waits;
    MPI_Count bytes_sent, bytes_received, messages_off_node, bytes_off_node;
};

/* The other functions are about the world that was entered last. */
void world_enter(const struct world *world);
int world_node_of(int rank);
void world_build(int rank, struct schedule *schedule);

struct origin origin_of_input(int rank, MPI_Count offset);
struct origin origin_combined(struct origin left, struct origin right);

/* Follows a byte of a rank's result back through the schedules. */
struct origin world_trace(int rank, MPI_Count offset);

/* How many ranks must have begun before this one can finish. */
int world_heard_by(int rank);

struct cost world_cost_of(int rank);

/* Whether every rank finishes when no send ends before its receive begins. */
bool world_finishes(void);

/* Whether a rank keeps off the memory of its unfinished transfers and forks, and writes neither its input nor past its
 * result. */
bool world_is_careful(int rank, MPI_Count result_bytes);
