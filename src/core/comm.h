/* The plain communicator object. src/comm makes them. */
#pragma once

#include "core/group.h"
#include "core/holder.h"

/* A communicator carries separate streams of messages, which never match one another. */
enum channel { CHANNEL_USER, CHANNEL_COLLECTIVE, CHANNEL_PARTITIONED, CHANNEL_INTERNAL, CHANNELS };

struct comm {
    struct holder holder;
    int rank, size;  /* in the local group */
    int remote_size; /* of the group that ranks in sends and receives refer to */
    struct group *local, *remote;

    /* Each receiver picks its own context id, below 2^30, and senders address it by that. */
    uint32_t context;
    uint32_t remote_context;   /* the one that the whole remote group picked, */
    uint32_t *remote_contexts; /* or when they differ, one for each of its ranks */

    struct comm *within;      /* for an intercommunicator, an intracommunicator of its local group; otherwise NULL */
    struct holder *errors_to; /* for the private communicator of a window or file, that object; otherwise NULL */
    int collective_count;     /* collectives started, which tells their tags apart */

    /* What the rooms above keep here. Each is NULL or begins with an object, which goes with the communicator. */
    struct info *hints;
    struct session *session;
    struct topology *topology;
    struct coll_state *coll;
    struct send_buffer *send_buffer;
};

static inline bool comm_is_inter(const struct comm *comm)
{
    return comm->within;
}

static inline uint32_t comm_context_of(const struct comm *comm, int rank)
{
    return likely(!comm->remote_contexts) ? comm->remote_context : comm->remote_contexts[rank];
}
