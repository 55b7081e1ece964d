/* The MPI call that a thread is in, and what the entry points tell diagnosis about it. */
#pragma once

#include "diagnose/checks/busy_buffers.h"

enum { CALL_KINDS = 1024 };

struct call {
    struct call *outer; /* the call whose callback made this one */
    const char *name;
    int procedure;
    bool is_observed;

    /* The rest is set only in a call that is observed. */
    bool opens;                   /* it is the one that opens the library */
    bool is_collective;           /* it is one of MPI's collectives, and has not started yet */
    int64_t start, bytes;         /* `bytes` is the data that it has moved */
    struct buffer sent, received; /* of a point-to-point call; their types are NULL where it has none */
    struct {
        struct claims *claims; /* the handles that it may take back */
        struct parts parts;    /* its sound buffers */
        uint32_t early_matches;
        bool is_collective, has_engine, holds_turn;
    } checks;
};

/* NULL in a call that has gone straight to its body. */
extern _Thread_local struct call *current_call;

/* Whether the checks or the trace are on. */
extern bool calls_are_observed;

static inline void call_begin(struct call *call, int procedure, const char *name)
{
    call->outer = current_call;
    call->name = name;
    call->procedure = procedure;
    call->is_observed = false;
    current_call = call;
}

static inline void call_end(const struct call *call)
{
    current_call = call->outer;
}

/* Either may make the call an observed one, which is then concluded before it ends. */
COLD void call_observe(struct call *call, bool anytime);
COLD void call_observe_opening(struct call *call);
COLD void call_conclude(struct call *call);

/* This thread's call if that is observed, and otherwise NULL. */
struct call *call_in_view(void);

/* ---- Before the body of an observed call. The arguments have not been checked. ---- */

/* Its type is NULL unless the arguments are valid. */
struct buffer call_buffer(const void *address, MPI_Count count, MPI_Datatype type);

COLD void call_sends(struct call *call, const void *address, MPI_Count count, MPI_Datatype type, int dest);
COLD void call_receives(struct call *call, const void *address, MPI_Count count, MPI_Datatype type, int source);
COLD void call_moves(struct call *call, MPI_Count count, MPI_Datatype type);
COLD void call_may_take_back(struct call *call, const void *handles, int count);

/* ---- After a body that has succeeded. `handle` is the address of one. ---- */

COLD void call_hands_out(struct call *call, const char *kind, const void *handle);
COLD void call_takes_back(const void *handle);
