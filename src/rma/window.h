/* Windows, and what each rank of one keeps about the others. */
#pragma once

#include "core/device.h"
#include "object/info.h"
#include "rma/board.h"

/* How Put and Get reach a target. Messages always work, and carry whatever the others cannot. */
enum route {
    ROUTE_CLOSED,
    ROUTE_MAPPED,   /* loads and stores */
    ROUTE_FABRIC,   /* fi_write and fi_read */
    ROUTE_KERNEL,   /* the kernel copies between two processes of a node */
    ROUTE_MESSAGES, /* the target's own code does the work */
};

/* The one way in which all ranks of a window do accumulates. */
enum atomics { ATOMICS_PROCESSOR, ATOMICS_FABRIC, ATOMICS_MESSAGES };

/* The access epoch. A fence only offers one: until an operation takes it up, any other kind may begin instead. */
enum epoch { EPOCH_NONE, EPOCH_FENCE, EPOCH_START, EPOCH_LOCK, EPOCH_LOCK_ALL };

enum hold { HOLD_NONE, HOLD_SHARED, HOLD_EXCLUSIVE, HOLD_ASSUMED /* MPI_MODE_NOCHECK */ };

/* A rank of the window, as this process sees it. */
struct target {
    enum route open_route; /* `route` once the epoch has admitted operations to it, and otherwise ROUTE_CLOSED */
    enum route route;
    MPI_Aint size, unit;
    uintptr_t base; /* in this process when it is mapped, and otherwise in its own */
    struct remote_address remote;
    struct tally transfers;

    struct window *window;
    struct board *board;       /* NULL unless it shares this process's segment */
    struct dialogue *dialogue; /* NULL until a message has gone either way */
    uint64_t name;             /* what it calls the window */
    int rank, process;
    int seat;  /* its number among those that share the segment */
    int place; /* in the window's `open` */

    enum hold hold;
    bool granted;
    bool unread_writes; /* writes that only a read can prove to have arrived */
    char proof;         /* where that read puts its byte */
    bool writes_ahead;  /* writes that only a message behind them can prove */

    /* Post, start, complete and wait count their epochs with each rank. */
    uint8_t accesses, exposures;
    struct signals heard; /* stands in for its board */
};

struct window {
    struct holder holder;
    struct comm *comm;
    int rank, size;
    enum epoch epoch;
    enum atomics atomics;
    bool all_mapped;
    bool writes_go_ahead; /* this epoch ends with a message that follows its writes */
    unsigned calls_until_poll;

    struct target **open; /* the targets of this access epoch so far */
    int open_count;
    struct target **origins; /* those that this exposure epoch still waits for */
    int origin_count;
    bool exposed;
    uint32_t fences;

    struct target *self;
    atomic_int *word_target; /* on its board */
    struct segment {
        struct lobby *lobby; /* its start */
        size_t bytes;        /* or 0 when this process is alone, and it is ordinary memory */
        int seats;
    } segment;
    struct region *region;
    struct attachments *attachments; /* of a dynamic window */

    struct list claims; /* ranks off this node that wait for this one's lock */
    struct task grant_claims;

    struct datatype *fabric_element; /* the last type that was found fit for the provider's atomics */
    struct info *hints;
    int flavor, model, narrow_unit;

    struct target targets[];
};

/* Collective. `base` counts only for MPI_WIN_FLAVOR_CREATE. It fails on all ranks or on none. */
int window_create(struct comm *comm, int flavor, void *base, MPI_Aint size, MPI_Aint unit, const struct info *hints,
                  struct window **window);
int window_free(struct window *window);

/* The window that a message names, or NULL when it is gone. */
struct window *window_named(uint64_t name);
