/* An operation is open until it is complete at its origin. So long its buffers are MPI's, and its target is in doubt.
 */
#include "base/hash.h"
#include "base/memory.h"
#include "diagnose/checks/busy_buffers.h"
#include "diagnose/checks/finding.h"
#include "diagnose/races/races.h"
#include "runtime/runtime.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_OPEN = 256, MOST_RUNS = 1024, MOST_WATCHPOINTS = 2 };

/* The first runs of a buffer, in the order of their addresses. */
struct shape {
    struct span *runs;
    int count;
    struct span bounds;
};

enum role { ROLE_RESULT, ROLE_SOURCE, ROLE_COMPARE, ROLES };

struct lent_buffer {
    struct buffer data; /* its type is NULL where there is none */
    struct shape shape;
    uint64_t checksum;
    bool is_overwritten; /* by a later operation */
    struct watchpoint *watchpoint;
};

struct open_operation {
    struct list link;
    const struct target *target;
    const struct request *request;
    struct step_taken step;
    struct effect effect;
    struct shape place;
    struct lent_buffer buffers[ROLES];
};

static struct list open_operations = LIST_INITIALIZER(open_operations);
static int open_count, watchpoint_count;

/* ---- Shapes ---- */

struct tracing {
    struct shape *shape;
    MPI_Aint address;
};

static int add_run(void *context, MPI_Aint displacement, MPI_Count bytes)
{
    struct tracing *tracing = context;
    struct shape *shape = tracing->shape;
    struct span run = {tracing->address + displacement, tracing->address + displacement + bytes};

    if (!(shape->count & (shape->count - 1)))
        shape->runs = memory_resize(shape->runs, MAX(2 * shape->count, 1), sizeof run);
    if (!shape->count) shape->bounds = run;
    shape->bounds = (struct span){MIN(shape->bounds.first, run.first), MAX(shape->bounds.end, run.end)};
    shape->runs[shape->count++] = run;
    return shape->count == MOST_RUNS;
}

static int by_address(const void *left, const void *right)
{
    const struct span *a = left, *b = right;

    return (a->first > b->first) - (a->first < b->first);
}

static struct shape shape_of(const struct buffer *buffer, MPI_Count bytes)
{
    struct shape shape = {0};

    buffer_visit_runs(buffer, 0, bytes, add_run, &(struct tracing){&shape, (MPI_Aint)buffer->address});
    qsort(shape.runs, shape.count, sizeof *shape.runs, by_address);
    return shape;
}

/* Gives the first two runs that overlap. */
static bool shapes_meet(const struct shape *a, const struct shape *b, struct span met[2])
{
    if (a->bounds.end <= b->bounds.first || b->bounds.end <= a->bounds.first) return false;
    for (int i = 0, j = 0; i < a->count && j < b->count;) {
        met[0] = a->runs[i];
        met[1] = b->runs[j];
        if (met[0].end <= met[1].first)
            i++;
        else if (met[1].end <= met[0].first)
            j++;
        else
            return true;
    }
    return false;
}

static bool shapes_are_alike(const struct shape *a, const struct shape *b)
{
    return a->count == b->count && a->bounds.first == b->bounds.first && a->bounds.end == b->bounds.end;
}

/* ---- What the program does to the buffers ---- */

static const char *role_name(const struct open_operation *open, enum role role)
{
    return role == ROLE_COMPARE ? "compare" : role == ROLE_RESULT && open->effect.is_atomic ? "result" : "origin";
}

static void report_use(const struct open_operation *open, enum role role, bool is_written, const void *code,
                       const char *completion)
{
    if (!finding_is_new(FINDING_RACE, (uintptr_t)open->step.site)) return;

    finding_report("a one-sided race on rank %d: the %s buffer of %s is %s\n"
                   "That is before %s, and the operation may still be using it.\n"
                   "Leave the buffer alone until a fence, flush, unlock or wait has completed the operation.",
                   job.rank, role_name(open, role), finding_place(open->step.call, open->step.site),
                   finding_place(is_written ? "written" : "read", code), finding_place(completion, site_of_caller()));
}

static void close_operation(struct open_operation *open, const char *completion)
{
    for (enum role role = 0; role < ROLES; role++) {
        struct lent_buffer *buffer = &open->buffers[role];
        const void *code = watchpoint_remove(buffer->watchpoint);
        bool has_changed = completion && buffer->data.type && !buffer->is_overwritten &&
                           buffer_checksum(&buffer->data) != buffer->checksum;

        if (has_changed || (completion && code && role == ROLE_RESULT))
            report_use(open, role, has_changed, code, completion);
        watchpoint_count -= buffer->watchpoint != NULL;
        object_release(buffer->data.type);
        free(buffer->shape.runs);
    }
    list_remove(&open->link);
    open_count--;
    free(open->place.runs);
    free(open);
}

void origin_complete(const struct window *window, const struct target *target, const char *completion)
{
    list_for_each_safe(link, &open_operations) {
        struct open_operation *open = CONTAINER_OF(link, struct open_operation, link);

        if (target ? open->target == target : open->target->window == window) close_operation(open, completion);
    }
}

void origin_complete_request(const struct request *request, const char *completion)
{
    list_for_each_safe(link, &open_operations) {
        struct open_operation *open = CONTAINER_OF(link, struct open_operation, link);

        if (open->request == request) close_operation(open, completion);
    }
}

/* ---- Two operations ---- */

static void report_pair(const struct open_operation *earlier, const struct open_operation *later, const char *subject,
                        const char *advice)
{
    if (!finding_is_new(FINDING_RACE, hash_add((uintptr_t)earlier->step.site, 3 * (uintptr_t)later->step.site))) return;
    finding_report("a one-sided race on rank %d: two of its operations %s\n%s is not complete when %s begins.\n%s",
                   job.rank, subject, finding_place(earlier->step.call, earlier->step.site),
                   finding_place(later->step.call, later->step.site), advice);
}

/* Weft keeps whatever follows an accumulate behind it, but cannot give accumulates of two types a meaning. */
static void compare_places(const struct open_operation *earlier, const struct open_operation *later)
{
    struct span met[2];
    char subject[96];

    if (earlier->target != later->target || (earlier->effect.is_atomic && !later->effect.is_atomic)) return;
    if (!shapes_meet(&earlier->place, &later->place, met) ||
        !effects_conflict(&earlier->effect, &later->effect, met[0].first - met[1].first))
        return;
    snprintf(subject, sizeof subject, "conflict at byte %" PRIdPTR " of rank %d's window",
             MAX(met[0].first, met[1].first), later->target->process);
    report_pair(earlier, later, subject,
                effects_advice(&earlier->effect, &later->effect, "Complete the first with a fence, flush or unlock."));
}

/* A loop may fetch into one place again and again, where it wants only the updates. */
static void compare_buffers(struct open_operation *earlier, const struct open_operation *later)
{
    bool is_loop_of_fetches = earlier->step.site == later->step.site && later->effect.is_atomic;
    struct span met[2];

    for (enum role old = 0; old < ROLES; old++) {
        for (enum role new = 0; new < ROLES; new ++) {
            if (old != ROLE_RESULT && new != ROLE_RESULT) continue;
            if (!shapes_meet(&earlier->buffers[old].shape, &later->buffers[new].shape, met)) continue;
            earlier->buffers[old].is_overwritten |= new == ROLE_RESULT;
            if (!is_loop_of_fetches || old != new)
                report_pair(earlier, later, "share a buffer, which one of them writes",
                            "Complete the first, or give each a buffer of its own.");
        }
    }
}

/* A call that does the very same again, as a benchmark's does, has one outcome in any order. */
static bool repeats(const struct open_operation *earlier, const struct open_operation *later)
{
    bool is_same = earlier->step.site == later->step.site && earlier->target == later->target &&
                   shapes_are_alike(&earlier->place, &later->place);

    for (enum role role = 0; is_same && role < ROLES; role++)
        is_same = shapes_are_alike(&earlier->buffers[role].shape, &later->buffers[role].shape);
    return is_same;
}

static void compare_with_open_ones(const struct open_operation *later)
{
    list_for_each_safe(link, &open_operations) {
        struct open_operation *earlier = CONTAINER_OF(link, struct open_operation, link);

        if (repeats(earlier, later)) {
            earlier->buffers[ROLE_RESULT].is_overwritten = true;
            close_operation(earlier, later->step.call);
        } else {
            compare_places(earlier, later);
            compare_buffers(earlier, later);
        }
    }
}

/* ---- Opening one ---- */

static void lend(struct lent_buffer *buffer, const struct buffer *data, MPI_Count bytes)
{
    if (!data->type) return;

    /* A result buffer may be longer than the data, and the rest of it stays the program's. */
    struct buffer used = buffer_slice(data, 0, bytes / data->type->size);
    *buffer = (struct lent_buffer){used, shape_of(data, bytes), .checksum = buffer_checksum(&used)};
    object_retain(data->type);
}

static void watch_buffers(struct open_operation *open)
{
    if (watchpoint_count == MOST_WATCHPOINTS || !watchpoints_are_due(open->step.site)) return;
    for (enum role role = 0; role < ROLES && watchpoint_count < MOST_WATCHPOINTS; role++) {
        struct lent_buffer *buffer = &open->buffers[role];

        if (!buffer->data.type) continue;
        buffer->watchpoint = watchpoint_set((void *)buffer->shape.bounds.first, role != ROLE_RESULT, open->step.site);
        watchpoint_count += buffer->watchpoint != NULL;
    }
}

void origin_add(const struct operation *operation, struct step_taken step, const struct request *request)
{
    struct open_operation *open = NEW(struct open_operation);
    struct buffer compare = {(void *)operation->update.compare, 1, operation->update.element};

    open->target = operation->target;
    open->request = request;
    open->step = step;
    open->effect = effect_of(operation);
    open->place = shape_of(&operation->place, operation->bytes);
    lend(&open->buffers[ROLE_RESULT], &operation->result, operation->bytes);
    lend(&open->buffers[ROLE_SOURCE], &operation->source, operation->bytes);
    if (compare.address) lend(&open->buffers[ROLE_COMPARE], &compare, operation->bytes);
    compare_with_open_ones(open);
    if (open_count == MOST_OPEN)
        close_operation(CONTAINER_OF(open_operations.next, struct open_operation, link), step.call);
    list_append(&open_operations, &open->link);
    open_count++;
    watch_buffers(open);
}
