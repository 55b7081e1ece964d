/* The buffers of a request, which are MPI's from its start until the program has been told of its end. */
#pragma once

#include "datatype/datatype.h"

/* A type is NULL where there is no such buffer. */
struct busy_buffers {
    const char *call; /* that made the request, */
    const void *site; /* and where */
    struct buffer sent, received;
    bool is_busy;
    uint64_t checksum;
    struct run *runs; /* of the receive buffer */
};

/* Reports a receive buffer that overlaps a busy one. */
void busy_buffers_begin(struct busy_buffers *buffers);

/* With the name of a call that is completing the request, reports a send buffer that has changed. */
void busy_buffers_end(struct busy_buffers *buffers, const char *completion);

/* Whether any receive buffer is busy. */
bool busy_buffers_exist(void);
