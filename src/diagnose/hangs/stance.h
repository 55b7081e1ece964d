/* What one thread of a rank is doing, in a form that can be sent to the rank that prints the report. */
#pragma once

#include "core/device.h"
#include "diagnose/naming.h"
#include "diagnose/site.h"

enum { AWAITED_SHOWN = 3, NO_RANK = -1000 };

struct awaited {
    enum { AWAITS_MESSAGE, AWAITS_RECEIVER, AWAITS_COLLECTIVE, AWAITS_PURPOSE } kind;
    int rank; /* in the job; or MPI_ANY_SOURCE or NO_RANK */
    int tag;
    int is_held; /* a send that the checks keep from being buffered */
    char purpose[48], comm[COMM_NAME_SIZE];

    uint64_t lineage; /* of the communicator */
    uint32_t turn;    /* the blocking collectives that this rank has begun on it */
    int is_collective, is_of_window;
};

struct stance {
    int rank;
    enum { STANCE_BLOCKED, STANCE_RUNNING, STANCE_LEFT } state;
    int is_last;       /* of its rank's threads */
    int awaited_count; /* of which only the first are shown */
    struct awaited awaited[AWAITED_SHOWN];
    uint64_t windows; /* the window_bit of each that the rank has */
    char call[40];
    struct place place;
    char near_miss[256]; /* a sentence about a message that nearly fits, or empty */
};

static inline uint64_t window_bit(uint64_t lineage)
{
    return UINT64_C(1) << (lineage >> 32) % 64;
}

/* The calling thread's. Without a waiter, or with that of a poll, it is running. */
void stance_take(const struct waiter *waiter, struct stance *stance);

/* Makes one that came from the wire safe to use, and says whether it is. */
bool stance_check(struct stance *stance);

/* The next of the requests that a waiter waits for, from `*index` on, or NULL. */
const struct request *waiter_next_request(const struct waiter *waiter, int *index);

/* Whether nothing but the job's ranks can end a wait. */
bool waiter_needs_only_ranks(const struct waiter *waiter);
