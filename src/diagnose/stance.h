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
};

struct stance {
    int rank;
    enum { STANCE_BLOCKED, STANCE_RUNNING, STANCE_LEFT } state;
    int is_last;       /* of its rank's threads */
    int awaited_count; /* of which only the first are shown */
    struct awaited awaited[AWAITED_SHOWN];
    char call[40];
    struct place place;
    char near_miss[256]; /* a sentence about a message that nearly fits, or empty */
};

/* The calling thread's. Without a waiter it is running, and has only polled. */
void stance_take(const struct waiter *waiter, struct stance *stance);

/* Makes one that came from the wire safe to use, and says whether it is. */
bool stance_check(struct stance *stance);

/* The next of the requests that a waiter waits for, from `*index` on, or NULL. */
const struct request *waiter_next_request(const struct waiter *waiter, int *index);
