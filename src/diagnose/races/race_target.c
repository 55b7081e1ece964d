/* A target compares the accesses of different origins, and those of an active-target epoch with its own memory. */
#include "base/hash.h"
#include "base/memory.h"
#include "diagnose/checks/busy_buffers.h"
#include "diagnose/checks/finding.h"
#include "diagnose/naming.h"
#include "diagnose/races/races.h"
#include "rma/attached.h"
#include "runtime/runtime.h"

#include <inttypes.h>

enum { LONGEST_SNAPSHOT = 4 << 20, MOST_OVERLAPPING = 64 };

struct entry {
    const struct access *access;
    const struct log *log;
    bool meets_update; /* another access writes some of its bytes */
};

struct ledger {
    struct window_checks *checks;
    struct entry *entries; /* by their first bytes */
    size_t count;
    bool is_cut;
};

static int exposures_watched;

/* ---- Findings ---- */

static const struct logged_step *step_of(const struct entry *entry)
{
    return &steps_of(entry->log)[entry->access->step];
}

/* Such as "rank 2 writes it with MPI_Put at heat.c:42". The caller frees it. */
static char *describe(const struct ledger *ledger, const struct entry *entry)
{
    char *where = place_describe(&step_of(entry)->place);
    char *text = memory_format("rank %d %s it with %s%s", window_process(ledger->checks->window, entry->log->origin),
                               effect_verb(&entry->access->effect), step_of(entry)->call, where);

    free(where);
    return text;
}

/* Frees both sides. */
static void report(const struct ledger *ledger, MPI_Aint byte, char *first, char *second, const char *advice)
{
    char name[COMM_NAME_SIZE];

    name_comm(ledger->checks->window->comm, name);
    finding_report("a one-sided race at byte %" PRIdPTR " of rank %d's part of %s\n%s\n%s\n%s", byte, job.rank, name,
                   first, second, advice);
    free(first);
    free(second);
}

/* ---- Two origins ---- */

static bool may_precede(const struct access *first, const struct access *second)
{
    if (first->order & ENDS_LATER || second->order & BEGAN_EARLIER) return false;
    return !(first->order & TOLD_NOTHING_AFTER && second->order & HEARD_NOTHING_BEFORE);
}

static void compare(const struct ledger *ledger, const struct entry *first, const struct entry *second)
{
    static const char *const cures[] = {
        [LOG_FENCE] = "Both are in one epoch. Put a fence between them.",
        [LOG_EXPOSURE] = "Both are in one exposure epoch. Post for one origin after the other.",
        [LOG_LOCKS] = "Use exclusive locks, or complete one and then pass a message or a barrier before the other."};
    const struct access *a = first->access, *b = second->access;

    if (first->log->origin == second->log->origin || may_precede(a, b) || may_precede(b, a) ||
        (first->log->kind == LOG_LOCKS && first->log->phase != second->log->phase) ||
        !effects_conflict(&a->effect, &b->effect, b->span.first - a->span.first))
        return;
    if (finding_is_new(FINDING_RACE,
                       hash_add(0, step_of(first)->place.offset) + hash_add(0, step_of(second)->place.offset)))
        report(ledger, b->span.first, describe(ledger, first), describe(ledger, second),
               effects_advice(&a->effect, &b->effect, cures[first->log->kind]));
}

static bool stands_for(const struct entry *kept, const struct entry *entry)
{
    const struct access *a = kept->access, *b = entry->access;

    return a->span.first == b->span.first && a->span.end >= b->span.end && a->order == b->order &&
           !memcmp(&a->effect, &b->effect, sizeof a->effect);
}

/* Of accesses that are alike, as thousands may be on one counter, those of two origins stand for all. */
static void compare_origins(const struct ledger *ledger)
{
    const struct entry *overlapping[MOST_OVERLAPPING];
    int count = 0;

    for (const struct entry *entry = ledger->entries; entry < ledger->entries + ledger->count; entry++) {
        int kept = 0, alike = 0;

        for (int i = 0; i < count; i++) {
            const struct entry *earlier = overlapping[i];

            if (earlier->access->span.end <= entry->access->span.first) continue;
            overlapping[kept++] = earlier;
            compare(ledger, earlier, entry);
            if (stands_for(earlier, entry)) alike += earlier->log == entry->log ? 2 : 1;
        }
        count = kept;
        if (alike < 2 && count < MOST_OVERLAPPING) overlapping[count++] = entry;
    }
}

/* ---- An origin and the target's own code ---- */

void exposure_begin(struct window_checks *checks, struct step_taken opening)
{
    const struct target *self = checks->window->self;
    struct exposure *exposure = &checks->exposure;

    exposure_drop(exposure);
    exposure->opening = opening;
    exposure->tellings = race_exchanges.tellings;
    if (!self->size || window_memory_is_gone(checks->memory)) return;
    exposure->snapshot_bytes = MIN(self->size, LONGEST_SNAPSHOT);
    exposure->snapshot = memory_duplicate((void *)self->base, exposure->snapshot_bytes);
    if (exposures_watched || !watchpoints_are_due(opening.site)) return;
    exposure->on_any = watchpoint_set((char *)self->base + exposure->watched, false, opening.site);
    if (!exposure->on_any) return;
    exposure->on_stores = watchpoint_set((char *)self->base + exposure->watched, true, opening.site);
    exposures_watched++;
}

/* Where the program touched the watched byte. */
struct touches {
    const void *any, *store;
};

static struct touches end_watch(struct exposure *exposure)
{
    struct touches touches = {watchpoint_remove(exposure->on_any), watchpoint_remove(exposure->on_stores)};

    exposures_watched -= exposure->on_any != NULL;
    exposure->on_any = exposure->on_stores = NULL;
    return touches;
}

void exposure_drop(struct exposure *exposure)
{
    end_watch(exposure);
    free(exposure->snapshot);
    *exposure = (struct exposure){.watched = exposure->watched};
}

static void report_own(const struct ledger *ledger, const struct entry *entry, MPI_Aint byte, const char *verb,
                       const void *code)
{
    const struct step_taken *opening = &ledger->checks->exposure.opening;

    if (!finding_is_new(FINDING_RACE, hash_add(1, step_of(entry)->place.offset))) return;
    report(ledger, byte, describe(ledger, entry),
           memory_format("rank %d itself %s, between %s and %s", job.rank, finding_place(verb, code),
                         finding_place(opening->call, opening->site),
                         finding_place(current_call->name, site_of_caller())),
           "Use that memory before the epoch begins, or after it has ended.");
}

/* The first of the access's bytes that has changed since the snapshot, or -1. */
static MPI_Aint find_change(const struct exposure *exposure, const char *memory, struct span span)
{
    MPI_Aint end = MIN(span.end, exposure->snapshot_bytes), at = span.first;

    if (at >= end || !memcmp(memory + at, exposure->snapshot + at, end - at)) return -1;
    while (at < end - 1 && memory[at] == exposure->snapshot[at]) at++;
    return at;
}

static bool holds_other_data(const struct window *window, const struct access *put)
{
    struct span span = put->span;
    struct buffer data = buffer_of_bytes((void *)(window->self->base + span.first), span.end - span.first);
    bool is_there = window->attachments ? attachments_contain(window->attachments, span.first, span.end)
                                        : span.end <= window->self->size;

    return is_there && buffer_checksum(&data) != put->checksum;
}

/* Within the epoch, a message may put the target's own accesses before an operation. Nothing can put them after. */
static void compare_with_own(const struct ledger *ledger, const struct entry *entry, struct touches touches)
{
    const struct exposure *exposure = &ledger->checks->exposure;
    const struct window *window = ledger->checks->window;
    const struct access *access = entry->access;
    bool is_beside = access->order & HEARD_NOTHING_BEFORE || exposure->tellings == race_exchanges.tellings;
    bool is_watched = is_beside && access->span.first <= exposure->watched && exposure->watched < access->span.end;
    bool is_alone = !entry->meets_update && !ledger->is_cut;
    MPI_Aint byte;

    if (!(access->order & ENDS_LATER)) return;
    if (is_watched && touches.store)
        report_own(ledger, entry, exposure->watched, "writes it", touches.store);
    else if (is_watched && touches.any && access->effect.writes)
        report_own(ledger, entry, exposure->watched, "reads it", touches.any);
    else if (is_alone && access->effect.writes && !access->effect.is_atomic && holds_other_data(window, access))
        report_own(ledger, entry, access->span.first, "writes some of the same bytes", NULL);
    else if (is_alone && is_beside && !access->effect.writes &&
             (byte = find_change(exposure, (char *)window->self->base, access->span)) >= 0)
        report_own(ledger, entry, byte, "writes it", NULL);
}

static void mark_updated(struct ledger *ledger)
{
    MPI_Aint highest_end = 0, lowest_first = PTRDIFF_MAX;

    for (size_t i = 0; i < ledger->count; i++) {
        struct entry *rising = &ledger->entries[i], *falling = &ledger->entries[ledger->count - 1 - i];

        rising->meets_update |= highest_end > rising->access->span.first;
        falling->meets_update |= lowest_first < falling->access->span.end;
        if (rising->access->effect.writes) highest_end = MAX(highest_end, rising->access->span.end);
        if (falling->access->effect.writes) lowest_first = falling->access->span.first;
    }
}

/* Programs repeat themselves, so the next epoch's watchpoints go to a byte that this one has reached. */
static void compare_with_memory(struct ledger *ledger)
{
    struct window_checks *checks = ledger->checks;
    struct exposure *exposure = &checks->exposure;
    struct touches touches = end_watch(exposure);

    if (!exposure->opening.call || !ledger->count || window_memory_is_gone(checks->memory)) return;
    mark_updated(ledger);
    for (size_t i = 0; i < ledger->count; i++) compare_with_own(ledger, &ledger->entries[i], touches);

    static uint64_t draws;
    MPI_Aint next = ledger->entries[hash_add(0, draws++) % ledger->count].access->span.first;
    if (next < checks->window->self->size) exposure->watched = next;
}

/* ---- Logs ---- */

static int by_first_byte(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    MPI_Aint first = a->access->span.first, second = b->access->span.first;

    return first != second ? (first > second) - (first < second) : a->log->origin - b->log->origin;
}

static void enter(struct ledger *ledger, const struct log *log)
{
    ledger->is_cut |= log->is_cut;
    if (!log->access_count) return;
    ledger->entries = memory_resize(ledger->entries, ledger->count + log->access_count, sizeof *ledger->entries);
    for (int i = 0; i < log->access_count; i++)
        ledger->entries[ledger->count++] = (struct entry){&accesses_of(log)[i], log, false};
}

void target_judge(struct window_checks *checks, enum log_kind kind)
{
    struct ledger ledger = {.checks = checks};
    struct list taken = LIST_INITIALIZER(taken);

    list_for_each_safe(link, &checks->logs) {
        const struct log *log = CONTAINER_OF(link, struct received_log, link)->log;

        if (log->kind != (int)kind || (kind == LOG_LOCKS && log->phase >= checks->phase)) continue;
        list_remove(link);
        list_append(&taken, link);
        enter(&ledger, log);
    }
    if (ledger.count) qsort(ledger.entries, ledger.count, sizeof *ledger.entries, by_first_byte);
    compare_origins(&ledger);
    if (kind != LOG_LOCKS) {
        compare_with_memory(&ledger);
        exposure_drop(&checks->exposure);
    }
    free(ledger.entries);
    while (!list_is_empty(&taken)) free(CONTAINER_OF(list_pop(&taken), struct received_log, link));
}
