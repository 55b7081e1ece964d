/* Windows, and what a rank of one keeps about the others that it has dealings with. All that operations and epochs
 * change is inside the window. */
#pragma once

#include "core/device.h"
#include "object/info.h"
#include "rma/claim.h"

/* How Put and Get reach a target. Messages always work, and carry whatever the others cannot. */
enum route {
    ROUTE_CLOSED,
    ROUTE_MAPPED,   /* loads and stores */
    ROUTE_FABRIC,   /* fi_write and fi_read */
    ROUTE_KERNEL,   /* the kernel copies between two processes of a node */
    ROUTE_MESSAGES, /* the target's own code does the work */
};

/* How all ranks of a window do accumulates. Beside the processor's, other nodes send messages. */
enum atomics { ATOMICS_PROCESSOR, ATOMICS_FABRIC, ATOMICS_MESSAGES };

/* The access epoch. A fence only offers one: until an operation takes it up, any other kind may begin instead. */
enum epoch { EPOCH_NONE, EPOCH_FENCE, EPOCH_START, EPOCH_LOCK, EPOCH_LOCK_ALL };

/* A lock is assumed under MPI_MODE_NOCHECK, and where the one on the whole node covers it. */
enum hold { HOLD_NONE, HOLD_SHARED, HOLD_EXCLUSIVE, HOLD_ASSUMED };

/* A rank of the window, as this process sees it. It is made on first use, and lasts as long as the window. */
struct target {
    /* ROUTE_CLOSED until the epoch admits operations to it. Then `route`, or while `updated` matters ROUTE_MESSAGES. */
    enum route open_route;
    int rank;
    MPI_Aint size, unit;
    uintptr_t base; /* in this process when it is mapped, and otherwise in its own */
    struct remote_address remote;
    struct tally transfers;
    enum route route;
    enum { KEY_KNOWN, KEY_UNKNOWN, KEY_ASKED_FOR } key; /* see targets.h */

    struct window *window;
    struct lane *lane;         /* the window's */
    struct board *board;       /* NULL unless it shares this process's segment */
    struct dialogue *dialogue; /* NULL until a message has gone either way */
    int process, seat;
    int place;     /* in the window's `open` */
    int departure; /* the error of one that has freed a broken window */

    enum hold hold;
    enum { GRANT_AWAITED, GRANT_IN_TURN, GRANT_OUT_OF_TURN, GRANT_DENIED } grant;
    struct span updated; /* covers the updates that a direct transfer could still overtake */
    bool unread_writes;  /* writes that only a read can prove to have arrived */
    char proof;          /* where that read puts its byte */
    bool writes_ahead;   /* writes that only a message behind them can prove */

    /* Post, start, complete and wait count their epochs with each rank. */
    uint8_t accesses, exposures;
    struct signals heard; /* stands in for its board */

    /* As an origin without a board, which wants this process's lock */
    enum { STANDING_NONE, STANDING_CLAIMS, STANDING_HOLDS } standing;
    struct claim claim;
    struct list claiming;
};

struct target_list {
    struct target **items;
    int count, capacity;
};

enum { RECENT_TARGET_BITS = 8 };

struct window {
    struct holder holder;
    struct comm *comm;
    int rank, size;
    enum epoch epoch;
    enum hold hold_on_all; /* under MPI_Win_lock_all */
    enum atomics atomics;
    bool all_mapped;
    bool has_short_flush; /* so it is, and nothing else has to hear of a flush */
    bool is_duty;         /* of the progress thread */
    bool paces_updates;   /* some target may have to postpone them */
    bool writes_go_ahead; /* this epoch ends with a message that follows its writes */
    unsigned calls_until_poll;
    int loss;                     /* see loss.h */
    struct window_checks *checks; /* src/diagnose's: NULL, or an object that goes with the window */

    struct target_list open;    /* the targets of this access epoch so far */
    struct target_list origins; /* those that this exposure epoch still waits for */
    bool exposed;
    uint32_t fences;

    struct target *self;     /* NULL until the window can serve messages */
    atomic_int *word_target; /* on its board */
    struct segment segment;
    struct region *region;
    struct attachments *attachments; /* of a dynamic window */

    /* See targets.h. The two arrays are in the segment, and either may be NULL. */
    struct directory {
        struct extent common;
        struct extent *extents;
        struct remote_address *remotes;
    } directory;
    int first_with_memory; /* or MPI_UNDEFINED */

    struct {
        struct list claims; /* the origins that claim this rank's lock by message, in order */
        struct task granting;
        int64_t next_sweep, patience;
        int waiting; /* claims, this rank's own among them */
    } locks;

    char *spare_draft;               /* see dialogue.c */
    size_t access_bytes;             /* what direct accesses under way take of this process's memory */
    struct datatype *fabric_element; /* the last type that was found fit for the provider's atomics */
    struct info *hints;
    int flavor, model, narrow_unit;
    int64_t lost_at;

    void *targets;                                  /* a tree of all that there are, by rank */
    struct target *recent[1 << RECENT_TARGET_BITS]; /* a cache of it. What is unused holds `self`. */
};

/* Collective. `base` counts only for MPI_WIN_FLAVOR_CREATE. It fails on all ranks or on none, unless one dies. */
int window_create(struct comm *comm, int flavor, void *base, MPI_Aint size, MPI_Aint unit, const struct info *hints,
                  struct window **window);

/* The first is local, and may refuse. After the second, whatever it returns, the caller takes the window back. */
int window_prepare_to_free(struct window *window);
int window_free(struct window *window);

/* From now on, every operation and flush takes the long way through the API. */
void window_close_short_ways(struct window *window);

/* What messages call a window, and the window that one names, or NULL when that is gone. */
uint64_t window_name(const struct window *window);
struct window *window_named(uint64_t name);

static inline int window_process(const struct window *window, int rank)
{
    return group_process(window->comm->local, rank);
}

static inline bool window_allocates(const struct window *window)
{
    return window->flavor == MPI_WIN_FLAVOR_ALLOCATE || window->flavor == MPI_WIN_FLAVOR_SHARED;
}

static inline bool window_spans_segments(const struct window *window)
{
    return window->segment.seats < window->size;
}
