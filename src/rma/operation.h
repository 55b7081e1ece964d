/* One-sided operations. window_perform does any of them, and the commonest have shorter ways. */
#pragma once

#include "rma/combine.h"
#include "rma/dialogue.h"
#include "rma/targets.h"

struct operation {
    struct target *target;
    struct buffer place;          /* its address is an offset from the target's base */
    struct buffer source, result; /* the type is NULL for one that the operation lacks */
    MPI_Count bytes;              /* of the packed forms */
    struct update update;
    bool atomic;
    struct request *request; /* a route that will complete it takes it, and leaves NULL */
};

/* The caller gives `place` its count and type. */
int window_perform(struct operation *operation, MPI_Aint displacement);

/* The addresses from the lowest that a buffer touches to just past the highest. False when they overflow. */
bool measure_span(const struct buffer *buffer, struct span *span);

/* Does the operation on `place`, which is in this process, with no regard for other updaters. */
void operation_apply(const struct operation *operation, const struct buffer *place);

static inline bool operation_is_contiguous_here(const struct operation *operation)
{
    return (!operation->source.type || buffer_is_one_run(&operation->source)) &&
           (!operation->result.type || buffer_is_one_run(&operation->result));
}

/* In messages.c */
int perform_by_messages(struct operation *operation);

/* Asks the owner of a dynamic window for the remote address of a span, which it refuses unless one region holds it. */
int locate_by_message(struct target *target, const struct span *span, struct remote_address *remote, bool *refused);

/* In direct.c. `remote` stands for offset 0. */
int perform_by_fabric(struct operation *operation, struct remote_address remote);
bool perform_by_kernel(const struct operation *operation);

/* An origin with this many transfers under way to a target waits before it starts another. */
enum { MOST_TRANSFERS = 512 };

/* In fabric_atomics.c. An update is started in steps of at most so many bytes, and one may be over on return. */
bool fabric_does_atomics_on(struct window *window, struct datatype *element);
size_t fabric_atomic_step(const struct target *target, const struct update *update);
void fabric_start_atomic(struct target *target, const struct update *update, const void *operands, void *results,
                         size_t bytes, struct remote_address remote, struct tally *tally);

static inline struct remote_address remote_after(struct remote_address remote, MPI_Aint offset)
{
    return (struct remote_address){remote.address + offset, remote.key};
}

static ALWAYS_INLINE void fabric_write(struct target *target, const void *source, size_t bytes,
                                       struct remote_address remote, struct tally *tally)
{
    if (target->window->writes_go_ahead) {
        target->writes_ahead = true;
        device_write_ahead(target->lane, target->process, source, bytes, remote, tally);
    } else {
        target->unread_writes = true;
        device_write(target->lane, target->process, source, bytes, remote, tally);
    }
}

/* The target with this rank, if it is at hand and has `bytes` bytes at `displacement`, and otherwise NULL. */
static ALWAYS_INLINE struct target *window_reach(struct window *window, int rank, MPI_Aint displacement, size_t bytes,
                                                 MPI_Aint *offset)
{
    struct target *target = window_recent_target(window, rank);

    if (unlikely(!target || __builtin_mul_overflow(displacement, target->unit, offset))) return NULL;
    if (unlikely((size_t)*offset > (size_t)target->size || (size_t)(target->size - *offset) < bytes)) return NULL;
    return target;
}

/* A call to memmove would cost more than the rest of a Put of one word. */
static ALWAYS_INLINE void move_bytes(void *to, const void *from, size_t bytes)
{
    if (likely(bytes == 8))
        memmove(to, from, 8);
    else if (bytes == 4)
        memmove(to, from, 4);
    else
        memmove(to, from, bytes);
}

/* Put and Get of some contiguous bytes that window_reach has passed, by any route and in any state. */
int window_write(struct target *target, MPI_Aint offset, const void *source, size_t bytes);
int window_read(struct target *target, MPI_Aint offset, void *result, size_t bytes);

static ALWAYS_INLINE int window_put(struct target *target, MPI_Aint offset, const void *source, size_t bytes)
{
    if (unlikely(target->open_route != ROUTE_MAPPED)) return window_write(target, offset, source, bytes);
    move_bytes((void *)(target->base + offset), source, bytes);
    return MPI_SUCCESS;
}

static ALWAYS_INLINE int window_get(struct target *target, MPI_Aint offset, void *result, size_t bytes)
{
    if (unlikely(target->open_route != ROUTE_MAPPED)) return window_read(target, offset, result, bytes);
    move_bytes(result, (void *)(target->base + offset), bytes);
    return MPI_SUCCESS;
}
