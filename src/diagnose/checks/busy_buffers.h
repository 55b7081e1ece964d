/* The buffers of a request, which are MPI's from its start until the program has been told of its end. */
#pragma once

#include "core/request.h"

/* Some buffers, with a reference to the type of each. */
struct parts {
    struct part {
        struct buffer data;
        bool is_written;
    } * items;
    int count;
};

void parts_add(struct parts *parts, const struct buffer *data, bool is_written);
void parts_clear(struct parts *parts);

/* Of its packed form. */
uint64_t buffer_checksum(const struct buffer *data);

struct busy_buffers {
    const char *call; /* that made the request, */
    const void *site; /* and where */
    const struct request *request;
    struct parts parts;
    bool is_busy;
    int claims; /* the calls in progress that may free the request */

    uint64_t sent_sum, received_sum;
    enum watch {
        WATCH_NONE,
        WATCH_UNMATCHED, /* `received_sum` holds until a message is matched */
        WATCH_MOVING,    /* MPI may be writing */
        WATCH_RESTING,   /* it holds while the engine does nothing */
        WATCH_LANDED,    /* it holds for good */
    } watch;
    struct list link; /* while moving or resting */
    struct run *runs; /* of the parts that are written */
};

/* Reports a receive buffer that overlaps a busy one. `watch` is one of the first three. */
void busy_buffers_begin(struct busy_buffers *buffers, enum watch watch);

/* With the name of a call that is completing the request, reports the buffers that the program has changed. */
void busy_buffers_end(struct busy_buffers *buffers, const char *completion);

/* For the buffers of a blocking call, of which `call`, `site` and `parts` are set. */
void busy_buffers_check_apart(struct busy_buffers *buffers);

/* Whether any receive buffer is busy. */
bool busy_buffers_exist(void);

/* Before a message goes into a receive's buffer. Gives those that it belongs to, or NULL. */
const struct busy_buffers *busy_buffers_match(const struct buffer *data);

/* As each call begins and ends. */
void busy_buffers_wake(void);
void busy_buffers_rest(void);
