#include "mpe/states.h"

#include "base/memory.h"

#include <search.h>
#include <stdbool.h>
#include <string.h>

#define ENDING "end of "

enum { NAME_SIZE = 64 };

struct description {
    int start, end, is_state;
    char name[NAME_SIZE];
};

/* One number may end a state and start the next. */
struct meaning {
    int number;
    bool starts, ends, is_named;
    int start; /* the number that starts the state which this one ends */
    char name[sizeof ENDING + NAME_SIZE];
};

static struct description *own;
static int own_count;
static void *meanings; /* a tree */

static void describe(struct description description, const char *name)
{
    snprintf(description.name, sizeof description.name, "%s", name ? name : "");
    own = memory_resize(own, own_count + 1, sizeof *own);
    own[own_count++] = description;
}

void states_describe(int start, int end, const char *name)
{
    describe((struct description){.start = start, .end = end, .is_state = true}, name);
}

void states_describe_instant(int number, const char *name)
{
    describe((struct description){.start = number}, name);
}

void states_clear(void)
{
    tdestroy(meanings, free);
    free(own);
    meanings = own = NULL;
    own_count = 0;
}

/* ---- Meanings ---- */

static int by_number(const void *a, const void *b)
{
    const struct meaning *first = a, *second = b;

    return (first->number > second->number) - (first->number < second->number);
}

static struct meaning *meaning_of(int number)
{
    struct meaning key = {.number = number}, **entry = tfind(&key, &meanings, by_number);

    if (entry) return *entry;
    snprintf(key.name, sizeof key.name, "event %d", number);
    return *(struct meaning **)tsearch(memory_duplicate(&key, sizeof key), &meanings, by_number);
}

static void learn(const struct description *description)
{
    struct meaning *first = meaning_of(description->start);

    first->starts = description->is_state;
    first->is_named = *description->name;
    if (first->is_named) strcpy(first->name, description->name);
    if (!description->is_state) return;

    struct meaning *last = meaning_of(description->end);
    last->ends = true;
    last->start = description->start;
    if (!last->is_named) snprintf(last->name, sizeof last->name, ENDING "%s", description->name);
}

/* Where they differ, a rank believes itself. */
static int learn_from_all(MPI_Comm comm)
{
    int size, bytes = own_count * (int)sizeof *own, total = 0;

    PMPI_Comm_size(comm, &size);

    int *counts = NEW_ARRAY(int, size), *offsets = NEW_ARRAY(int, size);
    int err = PMPI_Allgather(&bytes, 1, MPI_INT, counts, 1, MPI_INT, comm);
    for (int rank = 0; rank < size; total += counts[rank++]) offsets[rank] = total;

    struct description *all = memory_allocate(total);
    if (!err) err = PMPI_Allgatherv(own, bytes, MPI_BYTE, all, counts, offsets, MPI_BYTE, comm);
    for (size_t i = 0; !err && i < total / sizeof *all; i++) learn(&all[i]);
    for (int i = 0; i < own_count; i++) learn(&own[i]);
    free(all);
    free(offsets);
    free(counts);
    return err;
}

/* ---- Pairing starts with ends ---- */

struct open_states {
    struct open_state {
        struct event *slice;
        int start;
    } * items;
    size_t count;
};

/* Ends the thread's innermost state of that kind, and gives its slice, or NULL when none is open. */
static const struct event *end_state(struct open_states *open, const struct event *event, int start)
{
    for (size_t i = open->count; i--;) {
        struct event *slice = open->items[i].slice;
        if (open->items[i].start != start || slice->thread != event->thread) continue;
        slice->duration = event->time - slice->time;
        memmove(&open->items[i], &open->items[i + 1], (--open->count - i) * sizeof *open->items);
        return slice;
    }
    return NULL;
}

static bool adds_nothing(const struct event *end, const struct event *slice)
{
    return (!end->value || end->value == slice->value) && (!*end->text || !strcmp(end->text, slice->text));
}

/* Says whether the event is still needed. */
static bool interpret(struct event *event, struct open_states *open, int64_t now)
{
    const struct meaning *meaning = meaning_of((int)event->duration);
    const struct event *ended = meaning->ends ? end_state(open, event, meaning->start) : NULL;

    event->name = meaning->name;
    event->duration = 0;
    if (!meaning->starts || (ended && meaning->start == meaning->number)) return !ended || !adds_nothing(event, ended);
    event->kind = EVENT_SLICE;
    event->duration = now - event->time;
    open->items[open->count++] = (struct open_state){event, meaning->number};
    return true;
}

static void pair_events(struct timeline *timeline, int64_t now)
{
    struct open_states open = {NEW_ARRAY(struct open_state, timeline->count), 0};
    size_t kept = 0;

    for (size_t i = 0; i < timeline->count; i++) {
        struct event *event = &timeline->events[kept];
        *event = timeline->events[i];
        kept += event->kind != EVENT_INSTANT || interpret(event, &open, now);
    }
    timeline->count = kept;
    free(open.items);
}

/* ---- Lanes. A viewer needs the slices of one track to nest, and states need not. ---- */

struct lane {
    int thread;
    const struct event *innermost;
};

static int64_t end_of(const struct event *event)
{
    return event->time + event->duration;
}

static void assign_lanes(struct timeline *timeline)
{
    const struct event **parents = NEW_ARRAY(const struct event *, timeline->count);
    struct lane *lanes = NEW_ARRAY(struct lane, timeline->count);
    int lane_count = 0;

    for (size_t i = 0; i < timeline->count; i++) {
        struct event *event = &timeline->events[i];
        struct lane *lane = lanes;
        for (; lane < lanes + lane_count; lane++) {
            while (lane->innermost && end_of(lane->innermost) <= event->time)
                lane->innermost = parents[lane->innermost - timeline->events];
            if (lane->thread == event->thread && (!lane->innermost || end_of(event) <= end_of(lane->innermost))) break;
        }
        if (lane == lanes + lane_count) lanes[lane_count++].thread = event->thread;
        parents[i] = lane->innermost;
        lane->innermost = event;
        event->thread = (int)(lane - lanes);
    }
    free(lanes);
    free(parents);
}

int states_apply(struct timeline *timeline, MPI_Comm comm, int64_t now)
{
    int err = learn_from_all(comm);

    pair_events(timeline, now);
    assign_lanes(timeline);
    return err;
}
