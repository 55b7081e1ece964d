/* What the engine and the transports hand each other. A transport carries a head and a payload, in order, and looks
 * into neither. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct packet_head {
    uint32_t kind;
    uint32_t context; /* in a packet without an envelope, what it is about: a transfer, a cancellation or a service */
    int32_t source, tag;
};

/* A place in a registered region. Adding n to the address moves n bytes on. */
struct remote_address {
    uint64_t address, key;
};

/* Counts transfers in flight, and keeps the first error. When the count falls to zero `drained`, if set, runs under
 * the rules of a notice handler. */
struct tally {
    int64_t pending;
    int error;
    void (*drained)(struct tally *);
};

static inline void tally_count_off(struct tally *tally, int error)
{
    if (!tally->error) tally->error = error;
    if (!--tally->pending && tally->drained) tally->drained(tally);
}

/* `operands` is NULL for MPI_NO_OP, `compare` unless `op` is MPI_OP_NULL, and `results` when they are not wanted. */
struct atomic {
    struct MPI_ABI_Op *op;
    struct MPI_ABI_Datatype *type;
    size_t count, bytes;
    const void *operands, *compare;
    void *results;
};

/* How another process on the node finds a piece of shared memory: where to ask, and the secret to ask with. */
struct segment_name {
    uint64_t door, key;
};
