/* The one request type. Sends and receives are plain requests; every other kind brings a class and hangs its state on
 * `owner`. */
#pragma once

#include "base/list.h"
#include "datatype/datatype.h"
#include "object/comm.h"

struct request;

/* Any member may be NULL. */
struct request_class {
    const char *name;
    int (*start)(struct request *);  /* makes it persistent: begins one round, which request_complete ends */
    int (*cancel)(struct request *); /* without it, MPI_Cancel is an error */
    /* Runs whenever the user is told of its completion, and may amend the status, which is never NULL. */
    int (*report)(struct request *, MPI_Status *);
    int (*destroy)(struct request *); /* frees `owner` */
    bool keeps_to_lane;               /* these, and its `then`, need only the lock of its communicator's lane */

    /* Gives the plain requests that a pending one is made of, a receive first, and counts them. */
    int (*parts)(const struct request *, struct request *const **parts);
};

extern const struct request_class send_class, receive_class;

enum request_state { REQUEST_PENDING, REQUEST_COMPLETE, REQUEST_INACTIVE /* persistent, between rounds */ };

enum send_mode { SEND_STANDARD, SEND_SYNCHRONOUS };

/* Whom a message is to or from. A receive may use the wildcards, and both may use MPI_PROC_NULL. */
struct partner {
    struct comm *comm;
    int rank, tag;
    enum channel channel;
};

static inline int partner_cut(const struct partner *partner)
{
    return partner->comm->cuts[partner->channel];
}

/* Whether it is one of the program's wildcards, which outlive a death. The library's own fail. */
static inline bool partner_is_programs_wildcard(const struct partner *from)
{
    return from->rank == MPI_ANY_SOURCE && from->channel == CHANNEL_USER && !from->comm->errors_to;
}

static inline int partner_wildcard_failure(const struct partner *from)
{
    return partner_is_programs_wildcard(from) ? from->comm->wildcard_failure : MPI_SUCCESS;
}

/* A message's place in the matcher. */
struct match_entry {
    struct list link;
    uint64_t order;
    struct envelope {
        uint32_t context;
        int32_t source, tag;
    } envelope;
};

struct request {
    struct object object;
    enum request_state state;
    const struct request_class *class;

    /* Its outcome */
    int error;
    int source, tag;
    bool cancelled;
    MPI_Count bytes;

    /* If set, runs once after completion, from the progress loop, as a task of its lane does. */
    void (*then)(struct request *);
    void *owner;

    struct partner partner; /* holds a reference to the communicator, which may be NULL */
    struct buffer data;     /* holds a reference to the type, which may be NULL */

    /* The engine's own */
    struct lane *lane;
    enum request_stage { STAGE_NONE, STAGE_POSTED, STAGE_SENDING, STAGE_HELD, STAGE_SENT } stage;
    bool abandoned, cancelling, then_is_due, is_duty;
    uint32_t number; /* which of the messages to its peer a send is */
    int mark;        /* this and the next are the observer's, in a receive */
    struct row *row;
    struct match_entry match;
};

/* A pending request with an empty status. Errors found later are raised on `comm`, which may be NULL. */
struct request *request_new(const struct request_class *class, struct comm *comm);

/* Ends a pending request, in success or with an error. */
void request_complete(struct request *request, int error);

/* Gives up the request. If it is pending it goes on, and is destroyed when it completes. */
int request_free(struct request *request);

/* Makes an inactive persistent request pending, and starts it. */
int request_start(struct request *request);

static inline bool request_is_pending(const struct request *request)
{
    return request->state == REQUEST_PENDING;
}

/* A receive from MPI_ANY_SOURCE is interrupted while it is unmatched, and its communicator has a death that is not
 * acknowledged. It is still pending. The second gives the error that says so. */
bool request_is_interrupted(struct request *request);
COLD int request_interruption(struct request *request);

/* Tries to take back the operation of an active request. Its outcome says whether that worked. */
int request_cancel(struct request *request);

/* Takes over the source, tag, size and cancellation of another request. */
void request_copy_outcome(struct request *to, const struct request *from);
