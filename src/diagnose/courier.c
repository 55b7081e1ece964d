#include "diagnose/courier.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/tree.h"

#include <string.h>

enum { CLOCK_TRIES = 16 };

struct labelled_piece {
    int64_t rank;
    char piece[PIECE_BYTES];
};

static int forward(const struct courier *courier, struct collection *collection, struct labelled_piece *labelled,
                   size_t length)
{
    if (courier->rank) return courier->send(tree_parent(courier->rank), labelled, sizeof labelled->rank + length);
    if (labelled->rank >= 0 && labelled->rank < courier->size)
        collection->take(collection, (int)labelled->rank, labelled->piece, length);
    return 0;
}

static int note(int *first, int err)
{
    if (!*first) *first = err;
    return err;
}

/* An empty message ends what a rank and those below it have to send. */
int courier_collect(const struct courier *courier, struct collection *collection)
{
    struct labelled_piece *labelled = memory_allocate(sizeof *labelled);
    size_t length;
    int err = 0;

    labelled->rank = courier->rank;
    while (!err && (length = collection->produce(collection, labelled->piece)))
        err = forward(courier, collection, labelled, length);
    for (int i = 0; i < tree_children(courier->rank, courier->size); i++) {
        while (!note(&err, courier->receive(tree_child(courier->rank, i), labelled, sizeof *labelled, &length)) &&
               length > sizeof labelled->rank)
            note(&err, forward(courier, collection, labelled, length - sizeof labelled->rank));
    }
    free(labelled);
    if (courier->rank) note(&err, courier->send(tree_parent(courier->rank), NULL, 0));
    return err;
}

void courier_merge(const struct courier *courier, void *own, size_t length, size_t capacity, courier_merger *merge)
{
    int children = tree_children(courier->rank, courier->size);
    void *other = memory_allocate(children ? capacity : 0);

    for (int i = 0; i < children; i++) {
        size_t other_length;
        if (!courier->receive(tree_child(courier->rank, i), other, capacity, &other_length) && merge)
            length = merge(own, other, other_length);
    }
    free(other);
    if (courier->rank) courier->send(tree_parent(courier->rank), own, length);
}

void courier_spread(const struct courier *courier, void *bytes, size_t length)
{
    if (courier->rank && courier->receive(tree_parent(courier->rank), bytes, length, &(size_t){0}) && length)
        memset(bytes, 0, length);
    for (int i = 0; i < tree_children(courier->rank, courier->size); i++)
        courier->send(tree_child(courier->rank, i), bytes, length);
}

/* Cristian's method, from the quickest exchange. A difference within its error is none: ranks on a node share a clock.
 */
static int ask_parent(const struct courier *courier, struct clock_reading *reading)
{
    int64_t quickest = INT64_MAX;
    int parent = tree_parent(courier->rank), err = 0;

    for (int i = 0; i < CLOCK_TRIES && !err; i++) {
        struct clock_reading parents = {0};
        int64_t before = clock_now();
        err = courier->send(parent, NULL, 0);
        if (!err) err = courier->receive(parent, &parents, sizeof parents, &(size_t){0});

        int64_t trip = clock_now() - before, lead = parents.moment - (before + trip / 2);
        if (trip >= quickest) continue;
        quickest = trip;
        reading->offset = parents.offset + (llabs(lead) > trip / 2 + 1 ? lead : 0);
    }
    return err;
}

int courier_read_clocks(const struct courier *courier, struct clock_reading *reading)
{
    int err = courier->rank ? ask_parent(courier, reading) : 0;

    reading->moment = clock_now();
    for (int i = 0; i < tree_children(courier->rank, courier->size) * CLOCK_TRIES; i++) {
        int child = tree_child(courier->rank, i / CLOCK_TRIES);
        if (note(&err, courier->receive(child, NULL, 0, &(size_t){0}))) continue;
        note(&err, courier->send(child, &(struct clock_reading){clock_now(), reading->offset}, sizeof *reading));
    }
    return err;
}
