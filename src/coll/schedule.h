/* A schedule: what one rank does in one collective. Steps begin in order. Sends and receives go on until the next
 * wait, or the end; the other steps finish at once. */
#pragma once

#include "coll/collective.h"
#include "coll/placement.h"

#include <stdalign.h>

enum step_kind {
    STEP_SEND,
    STEP_RECEIVE,
    STEP_WAIT,
    STEP_COPY,         /* data = source */
    STEP_COMBINE,      /* data = source op right */
    STEP_SHARED_BCAST, /* these two go through the node's arena, and `peer` is their root there */
    STEP_SHARED_REDUCE,
    STEP_FORK, /* the next `peer` steps go on beside those that follow them, which have other peers and other memory, */
    STEP_JOIN, /* until the wait after this */
};

struct step {
    enum step_kind kind;
    int peer;
    bool remote;
    struct buffer data, source;
    const void *right;
};

enum { INLINE_STEPS = 16, INLINE_SCRATCH = 512 };

/* A short schedule needs no memory beside itself, so it may not be moved. */
struct schedule {
    struct step *steps;
    int count, capacity;
    bool in_round;    /* a send or receive has been added since the last wait */
    bool sends_empty; /* otherwise both ends leave out a message of no bytes */
    bool exact;       /* a message shorter than its receive is an error */
    int error;        /* scratch memory could not be had, and the schedule must not run */
    struct op *op;
    struct arena *arena; /* set only where the schedule may block */
    struct allocation *allocations;
    size_t inline_used;
    struct step inline_steps[INLINE_STEPS];
    alignas(16) char inline_scratch[INLINE_SCRATCH];
};

void schedule_init(struct schedule *schedule, struct op *op, struct arena *arena);
void schedule_clear(struct schedule *schedule);

/* Memory that lasts as long as the schedule: items in their own layout, or packed bytes. */
struct buffer schedule_scratch(struct schedule *schedule, MPI_Count count, struct datatype *type);
struct buffer schedule_scratch_bytes(struct schedule *schedule, MPI_Count bytes);
struct blocks schedule_scratch_blocks(struct schedule *schedule, int count, MPI_Count block_bytes);

/* Cuts `whole` into `count` blocks that follow one another, whose lengths the caller sets through `*counts` before it
 * calls schedule_lay_out. */
struct blocks schedule_blocks(struct schedule *schedule, struct buffer whole, int count, MPI_Count **counts);
void schedule_lay_out(const struct blocks *blocks, int count);

/* `whole` in `count` blocks of nearly equal length. */
struct blocks schedule_even_blocks(struct schedule *schedule, struct buffer whole, int count);

void schedule_send(struct schedule *schedule, const struct team *team, int to, struct buffer data);
void schedule_receive(struct schedule *schedule, const struct team *team, int from, struct buffer data);
void schedule_wait(struct schedule *schedule);

/* Does nothing when the two are the same. */
void schedule_copy(struct schedule *schedule, struct buffer to, struct buffer from);

/* out = left op right. When `out` is `left`, it may spoil `right`. */
void schedule_combine(struct schedule *schedule, struct buffer left, struct buffer right, struct buffer out);

void schedule_shared(struct schedule *schedule, enum step_kind kind, int root, struct buffer data,
                     struct buffer source);

/* The steps that are added between the first two go on in the background until the third, which ends a round. There is
 * one such fork at a time. */
int schedule_fork(struct schedule *schedule);
void schedule_end_fork(struct schedule *schedule, int fork);
void schedule_join(struct schedule *schedule);
