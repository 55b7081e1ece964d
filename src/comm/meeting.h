/* Meetings: messages among processes that share no communicator, or must not disturb one. They use a context and a tag
 * that all of them compute from the members and a label: 60 bits of hash, so other meetings do not mix with theirs. */
#pragma once

#include "core/request.h"

/* These add to a label, which begins as 0. */
uint64_t label_add(uint64_t label, const void *bytes, size_t length);
uint64_t label_add_group(uint64_t label, const struct group *group);

/* A meeting of all of `group`. The caller releases its communicator. */
struct partner meeting_of(struct group *group, uint64_t label);

/* What the members bring to a new communicator. */
struct vote {
    uint64_t lineage; /* the highest wins */
    int held;         /* of a bid */
    int failed;
};

/* Collective over the meeting. Replaces each member's vote by the outcome. */
int meeting_vote(const struct partner *meeting, struct vote *vote);

/* Visits the communicators of the votes that are going on, which have no place among the others. */
void meetings_visit(void (*visit)(struct comm *));

/* A line to another process, which does the same. The caller releases its communicator. */
struct partner meeting_with(int process, uint64_t label);

/* Sends to one partner and receives exactly `incoming_bytes` from another, at once. */
int exchange_bytes(const struct partner *to, const void *outgoing, size_t outgoing_bytes, const struct partner *from,
                   void *incoming, size_t incoming_bytes);
