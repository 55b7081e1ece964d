#include "diagnose/courier.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/tree.h"

enum { CLOCK_TRIES = 16 };

struct parcel {
    int64_t rank;
    char piece[PIECE_BYTES];
};

static int forward(const struct courier *courier, struct collection *collection, struct parcel *parcel, size_t length)
{
    if (courier->rank) return courier->send(tree_parent(courier->rank), parcel, sizeof parcel->rank + length);
    if (parcel->rank >= 0 && parcel->rank < courier->size)
        collection->take(collection, (int)parcel->rank, parcel->piece, length);
    return 0;
}

/* An empty message ends what a rank and those below it have to send. */
int courier_collect(const struct courier *courier, struct collection *collection)
{
    struct parcel *parcel = memory_allocate(sizeof *parcel);
    size_t length;
    int err = 0;

    parcel->rank = courier->rank;
    while (!err && (length = collection->produce(collection, parcel->piece)))
        err = forward(courier, collection, parcel, length);
    for (int i = 0; i < tree_children(courier->rank, courier->size); i++) {
        while (!err && !(err = courier->receive(tree_child(courier->rank, i), parcel, sizeof *parcel, &length)) &&
               length > sizeof parcel->rank)
            err = forward(courier, collection, parcel, length - sizeof parcel->rank);
    }
    free(parcel);
    return err || !courier->rank ? err : courier->send(tree_parent(courier->rank), NULL, 0);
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
    for (int i = 0; i < tree_children(courier->rank, courier->size) * CLOCK_TRIES && !err; i++) {
        int child = tree_child(courier->rank, i / CLOCK_TRIES);
        err = courier->receive(child, NULL, 0, &(size_t){0});
        if (!err) err = courier->send(child, &(struct clock_reading){clock_now(), reading->offset}, sizeof *reading);
    }
    return err;
}
