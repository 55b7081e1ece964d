/* The plain communicator object. src/comm makes them. */
#pragma once

#include "object/group.h"
#include "object/holder.h"

/* A communicator carries separate streams of messages, which never match one another. */
enum channel { CHANNEL_USER, CHANNEL_COLLECTIVE, CHANNEL_PARTITIONED, CHANNEL_INTERNAL, CHANNELS };

/* The context ids that every process has from the start. Those from CONTEXT_MEETINGS up belong to no communicator: they
 * serve processes that are making one without a parent. */
enum { CONTEXT_WORLD, CONTEXT_SELF, CONTEXT_JOB, CONTEXTS_FIXED, CONTEXT_MEETINGS = 1 << 29 };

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

/* The lowest free context id, so that processes which hold the same communicators pick the same one. */
uint32_t context_reserve(void);
void context_release(uint32_t context);

/* `forget` is told of each id before it can be reused. */
void context_on_release(void (*forget)(uint32_t context));

/* Takes over `context`, which it assumes that the remote group picked too, and retains the groups. Its error handler is
 * MPI_ERRORS_ARE_FATAL. */
struct comm *comm_new(uint32_t context, struct group *local, struct group *remote);

/* Records the context id that each rank of the remote group picked. */
void comm_set_remote_contexts(struct comm *comm, const uint32_t *contexts);

/* The live communicator with this context id, or NULL. All the ids in use are below comm_context_limit. */
struct comm *comm_of_context(uint32_t context);
uint32_t comm_context_limit(void);

static inline bool comm_is_inter(const struct comm *comm)
{
    return comm->within;
}

static inline uint32_t comm_context_of(const struct comm *comm, int rank)
{
    return likely(!comm->remote_contexts) ? comm->remote_context : comm->remote_contexts[rank];
}
