/* The plain communicator object. src/comm makes them. */
#pragma once

#include "object/context.h"
#include "object/group.h"
#include "object/holder.h"

/* A communicator carries separate streams of messages, which never match one another. */
enum channel { CHANNEL_USER, CHANNEL_COLLECTIVE, CHANNEL_PARTITIONED, CHANNEL_INTERNAL, CHANNELS };

/* Collectives of different forms never match, so each form is counted by itself. */
enum collective_form { FORM_BLOCKING, FORM_NONBLOCKING, FORM_PERSISTENT, FORMS };

/* So is each way of making a communicator. */
enum birth { BIRTH_BLOCKING, BIRTH_NONBLOCKING, BIRTH_SHRINKING, BIRTHS };

struct comm {
    struct holder holder;
    int rank, size;  /* in the local group */
    int remote_size; /* of the group that ranks in sends and receives refer to */
    struct group *local, *remote;

    struct lane *lane;  /* the instance of the engine that carries its messages */
    uint32_t context;   /* below 2^30 */
    int cuts[CHANNELS]; /* the error in which all operations on a channel end, after a revocation or a death */
    uint64_t lineage;   /* the same on all its ranks, and different in any other communicator of theirs */
    struct context_entry entry;
    uint32_t children[BIRTHS];

    struct comm *within;      /* for an intercommunicator, an intracommunicator of its local group; otherwise NULL */
    struct holder *errors_to; /* for the private communicator of a window or file, that object; otherwise NULL */
    uint32_t collective_counts[FORMS]; /* those started, which tells their tags apart */
    uint32_t shared_accesses;          /* it grows while its window is in use, which may take no packet */
    int collective_failure;            /* the error with which new collectives are refused */
    int wildcard_failure;              /* and that of MPI_ANY_SOURCE, while a death is not acknowledged */

    /* What the rooms above keep here. Each is NULL or begins with an object, which goes with the communicator. */
    struct info *hints;
    struct session *session;
    struct topology *topology;
    struct coll_state *coll;
    struct send_buffer *send_buffer;
    struct plight *plight;

    struct comm *next_dead;
};

/* `forget` is told of each context id that is given up. */
void comms_use_engine(struct lane *(*lane_numbered)(int number), void (*forget)(uint32_t context));

/* `welcome` is given each communicator as soon as it has its context id. */
void comms_on_birth(void (*welcome)(struct comm *));

/* A communicator whose last reference goes under one lane's lock waits for this, or for the next comm_new. */
void comms_bury(void);

/* Retains the groups. `context` is a fixed one, a meeting's, or bid_stand_in. Its error handler is
 * MPI_ERRORS_ARE_FATAL. */
struct comm *comm_new(uint32_t context, struct group *local, struct group *remote);

/* All ranks of `parent` call it for each communicator that they make of it, and get the same. */
uint64_t comm_next_lineage(struct comm *parent, enum birth birth);

/* The same for a caller that counts the children itself, from 1. */
uint64_t comm_lineage_of_child(const struct comm *parent, enum birth birth, uint64_t number);

/* Gives other groups to a communicator that is not settled yet. */
void comm_regroup(struct comm *comm, struct group *local, struct group *remote);

/* What a communicator has for an id until it is settled. Modulo CONTEXT_TURNS it is the real one. */
static inline uint32_t bid_stand_in(const struct bid *bid)
{
    return CONTEXT_MEETINGS + bid->lineage % CONTEXT_TURNS;
}

/* Closes the bid, and gives `comm`, which may be NULL, the first candidate that all its ranks held. */
int comm_settle(struct comm *comm, struct bid *bid, int held_by_all);

static inline bool comm_has_strangers(const struct comm *comm)
{
    return comm->local->has_strangers || comm->remote->has_strangers;
}

static inline bool comm_is_inter(const struct comm *comm)
{
    return comm->within;
}
