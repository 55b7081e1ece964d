/* A rank's events, and the one trace-event file that all ranks' become. WEFT_TRACE and MPE's logs both use it. */
#pragma once

#include "diagnose/courier.h"

#include <stdio.h>

struct event {
    enum { EVENT_SLICE, EVENT_INSTANT, EVENT_ARROW_TAIL, EVENT_ARROW_HEAD } kind;
    int thread;
    int64_t time, duration; /* by clock_now */
    const char *name;       /* lasts until the timeline is written */
    int64_t value;          /* shown unless it is 0 */
    union {
        char text[32]; /* of a slice or an instant; shown unless it is empty */
        struct {
            int peer, tag;
            uint32_t number; /* the two ends of an arrow have the same, and the same tag */
        } arrow;
    };
};

struct timeline {
    const struct courier *courier;
    const char *value_name;
    struct event *events;
    size_t count, capacity, limit;
    int64_t dropped;
    struct clock_reading opening;
};

/* The events may fill `memory` bytes. Time begins at rank 0's `origin`. */
void timeline_open(struct timeline *timeline, const struct courier *courier, const char *value_name, int64_t memory,
                   int64_t origin);

/* Collective. Without it the clocks are compared only at the end, and their drift goes unseen. */
int timeline_read_clocks(struct timeline *timeline);

/* Numbers the threads from 0, in the order in which they first ask. The caller excludes the others. */
int timeline_own_thread(void);

/* Drops the event when there is no room. */
void timeline_add(struct timeline *timeline, const struct event *event);

/* Makes a new file a timeline without events, until timeline_close writes to it. */
void timeline_reserve_file(FILE *file);

/* Collective. Rank 0 writes to `file`, unless that is NULL, closes it, and tells the user of a failure or of dropped
 * events. The result is the courier's error, or -1 for the file's. */
int timeline_close(struct timeline *timeline, FILE *file, const char *path);
