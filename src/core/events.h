/* What the engine tells tools through MPI_T's events. They wait in a queue until the MPI call is about to return, so a
 * tool's callback never runs inside the engine. */
#pragma once

#include "object/comm.h"

enum event_kind { EVENT_UNEXPECTED_MESSAGE, EVENT_RECEIVE_POSTED, EVENT_RENDEZVOUS_OFFERED, EVENT_KINDS };

struct event {
    enum event_kind kind;
    int64_t time;
    struct event_data {
        MPI_Count bytes;
        int comm; /* as MPI_Comm_toint gives it */
        int rank, tag;
    } data;
};

/* A bit for each kind that a tool wants. */
extern unsigned events_wanted;
void events_want(unsigned kinds);

/* `comm` may be NULL. Only messages on the user's channel are events. */
COLD void event_record(enum event_kind kind, struct comm *comm, enum channel channel, int rank, int tag,
                       MPI_Count bytes);

/* Evaluates its other arguments only when the kind is wanted. */
#define EVENT(kind, ...) (unlikely(events_wanted & 1U << (kind)) ? event_record(kind, __VA_ARGS__) : (void)0)

/* Takes the oldest event, if there is one. */
bool event_take(struct event *event);

/* How many of a kind found the queue full since this was last asked. */
MPI_Count events_take_dropped(enum event_kind kind);
