/* One-sided races. A finding rests on proof that nothing puts its two sides in order, so no rank needs a clock.
 *
 * An origin compares each operation with those that it has open. It also logs what it does to each target, and sends
 * the logs when all ranks meet: at a fence, at a barrier, or at the end of an exposure epoch. There the target compares
 * them with each other, and with what has become of its memory.
 *
 * Between two meetings lies a phase. Within one, an operation can precede another rank's only if its origin tells
 * somebody something once it is complete, or if the other's origin has heard something before it begins. Every call
 * counts as telling and hearing unless it is known not to. */
#pragma once

#include "diagnose/call.h"
#include "diagnose/program/watchpoint.h"
#include "diagnose/site.h"
#include "rma/operation.h"

/* A call of the program's. */
struct step_taken {
    const char *call;
    const void *site;
};

/* What an operation does to its target. */
struct effect {
    bool writes, is_atomic;
    uint8_t family, size; /* of an accumulate's elements */
    bool is_dense;        /* so each run of bytes begins with an element */
};

/* What is known of an access's place in its phase. */
enum {
    BEGAN_EARLIER = 1,
    ENDS_LATER = 2,
    HEARD_NOTHING_BEFORE = 4,
    TOLD_NOTHING_AFTER = 8,
};

/* One run of bytes of an operation's target. */
struct access {
    struct span span;
    uint64_t checksum; /* of what a Put of an active-target epoch writes */
    uint64_t tellings; /* the origin's, as it completed */
    int32_t target;
    uint16_t step; /* its number among those of the origin, or in a log among those of the log */
    uint8_t order;
    bool fetches;
    struct effect effect;
};

struct accesses {
    struct access *items;
    int count, capacity;
    bool is_cut; /* there were more */
};

enum log_kind { LOG_FENCE, LOG_EXPOSURE, LOG_LOCKS };

struct logged_step {
    char call[32];
    struct place place;
};

/* What one origin has done to one target. Its accesses follow it, and then its steps. */
struct log {
    uint64_t phase;
    int32_t origin, kind, is_cut, access_count, step_count, unused;
};

struct received_log {
    struct list link;
    int process;
    size_t length, total;
    struct log log[];
};

static inline const struct access *accesses_of(const struct log *log)
{
    return (const struct access *)(log + 1);
}

static inline const struct logged_step *steps_of(const struct log *log)
{
    return (const struct logged_step *)(accesses_of(log) + log->access_count);
}

/* This rank's memory, while others may reach it in an active-target epoch. */
struct exposure {
    struct step_taken opening;
    uint64_t tellings;
    char *snapshot;
    MPI_Aint snapshot_bytes, watched;
    struct watchpoint *on_any, *on_stores;
    int origins;
};

struct window_checks {
    struct object object;
    struct list link;
    struct window *window;
    struct step_taken last_step; /* of an epoch */

    uint64_t phase;
    uint64_t hearings_at_phase, hearings_at_fence;
    bool is_at_barrier, has_fetched, was_exposed, has_used_locks;
    int locked_first; /* in this phase: a rank, MPI_ANY_SOURCE for all, or MPI_PROC_NULL */

    struct accesses active, open, completed; /* the last two are those under locks */
    struct list logs;
    int unacknowledged;
    struct exposure exposure;

    /* A fence that can only have been meant to begin an epoch, and the first operation under a lock after it */
    struct step_taken idle_fence, locked_step;

    struct window_memory *memory;
};

/* How often this process may have heard from others, and told them something. */
extern struct exchanges {
    uint64_t hearings, tellings;
} race_exchanges;

/* ---- window_checks.c ---- */

/* Made on first use, since a log may come before this rank has returned from making the window. */
struct window_checks *checks_of(struct window *window);

/* ---- race_origin.c: the operations that this rank has open ---- */

/* For one that has been started, and whose results have come. `request` may be NULL. */
void origin_add(const struct operation *operation, struct step_taken step, const struct request *request);

/* Each looks at the buffers for the last time, unless `completion` is NULL. `target` may be NULL, for all. */
void origin_complete(const struct window *window, const struct target *target, const char *completion);
void origin_complete_request(const struct request *request, const char *completion);

/* ---- race_log.c: what the origins tell the targets ---- */

void logs_open(void);
void log_operation(struct accesses *accesses, const struct operation *operation, struct step_taken step,
                   unsigned order);
void accesses_add(struct accesses *accesses, const struct access *access);

/* A log goes to each target that has any. Waiting ends when all of those have taken theirs. */
void logs_send(struct window_checks *checks, enum log_kind kind, struct accesses *accesses);
void logs_await_acknowledgements(struct window_checks *checks);

/* One goes to each target of the epoch, which waits until it has them all. */
void logs_send_to_exposed(struct window_checks *checks);
void logs_await_from_origins(struct window_checks *checks);

/* ---- race_target.c: what the target makes of them ---- */

void exposure_begin(struct window_checks *checks, struct step_taken opening);
void exposure_drop(struct exposure *exposure);

/* Uses up the logs of this kind, but for those of a phase that is not over here. */
void target_judge(struct window_checks *checks, enum log_kind kind);

/* ---- race_effects.c ---- */

struct effect effect_of(const struct operation *operation);

/* Whether two accesses that overlap, and begin `distance` bytes apart, may not happen at once. */
bool effects_conflict(const struct effect *first, const struct effect *second, MPI_Aint distance);
const char *effect_verb(const struct effect *effect);

/* A sentence for a conflict of two accumulates, or else `otherwise`. */
const char *effects_advice(const struct effect *first, const struct effect *second, const char *otherwise);

/* ---- window_roll_call.c: a fence that some ranks lack ---- */

/* Collective. Gives the union of the ranks' flags, or ends the job if they are in different calls. */
enum {
    ROLL_FENCE = 1,
    ROLL_FREE = 2,
    ROLL_BUSY = 4 /* the fence ends operations, or the freed window had some under locks */
};
unsigned window_roll_call(struct window *window, unsigned own);

/* ---- window_memory.c: memory that has gone from under its window ---- */

/* The caller frees it. The others take NULL for memory that is not the program's. */
struct window_memory *window_memory_note(const struct window *window, struct step_taken creation);
void window_memory_look(struct window_memory *memory); /* early, before malloc gives a freed block to Weft */
void window_memory_check(struct window_memory *memory, bool may_be_reached);
bool window_memory_is_gone(const struct window_memory *memory);
