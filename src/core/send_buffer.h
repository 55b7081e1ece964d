/* Buffered sends. The attached buffer sets how many bytes may be waiting, and the copies live on the heap, so a message
 * never fails to fit for fragmentation or overhead. */
#pragma once

#include "core/request.h"

struct send_buffer {
    struct object object;
    void *address; /* or MPI_BUFFER_AUTOMATIC */
    MPI_Count size, used;
    struct list entries; /* messages and flushes, oldest first */
    struct list link;    /* among all send buffers */
};

struct send_buffer *send_buffer_new(void *address, MPI_Count size);

/* Sends a copy of `data`. `*send` is a request that is complete, and through which the message can be cancelled. */
int send_buffer_send(struct send_buffer *buffer, const struct partner *to, const struct buffer *data,
                     struct request **send);

/* Completes when the messages that are in the buffer now have left. `buffer` may be NULL. */
struct request *send_buffer_iflush(struct send_buffer *buffer, struct comm *comm);
int send_buffer_flush(struct send_buffer *buffer);
void send_buffer_flush_all(void);
