/* A communicator's council holds its agreements, one after another, and carries their letters. */
#pragma once

#include "core/request.h"
#include "recovery/agreement.h"
#include "recovery/post.h"

/* What this process brings to one agreement. It is the start of a block from malloc, which the council frees. */
struct motion {
    struct list link;
    struct request *request;
    int32_t flag, held, acknowledged;

    /* Runs with the whole lock once there is a decision, whose deaths are recorded by then, and gives the request's
     * error. It may be NULL. */
    int (*conclude)(struct motion *motion, const struct ballot *decision);
};

/* How many have been put before the communicator's council. It is the same on all members. */
uint32_t council_count_motions(struct comm *comm);

/* Collective. The request may be complete on return. */
struct request *council_propose(struct comm *comm, const struct request_class *class, struct motion *motion);

/* Completes the requests of those that are not decided, and concludes nothing. */
void council_adjourn(struct comm *comm);

bool council_read(struct letter *letter);

/* For a communicator that may have lost a member. */
void council_review(struct comm *comm);
void councils_tick(void);
