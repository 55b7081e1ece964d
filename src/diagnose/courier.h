/* Collecting what the ranks have recorded, and agreeing on the time. libmpe uses this too, over MPI's own calls. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Ordered messages among ranks. A long send does not end before its receive has begun, which bounds the memory in use.
 */
struct courier {
    int rank, size;
    int (*send)(int to, const void *bytes, size_t length);
    int (*receive)(int from, void *bytes, size_t capacity, size_t *length);
};

enum { PIECE_BYTES = 256 << 10 };

struct collection {
    /* Fills this rank's next piece, and returns its length: at most PIECE_BYTES, or 0 after the last. */
    size_t (*produce)(struct collection *, void *piece);
    /* Runs on rank 0 for each piece of each rank. */
    void (*take)(struct collection *, int rank, const void *piece, size_t length);
};

/* All of these are collective. They go on without a rank that is lost, and without those below it in the tree. */
int courier_collect(const struct courier *courier, struct collection *collection);

/* Merges the ranks' bytes up the tree, into rank 0's. The merger, which may be NULL, gives the new length of `own`. */
typedef size_t courier_merger(void *own, const void *other, size_t length);
void courier_merge(const struct courier *courier, void *own, size_t length, size_t capacity, courier_merger *merge);

/* Gives all the bytes of rank 0, or zeros if they are cut off from it. */
void courier_spread(const struct courier *courier, void *bytes, size_t length);

/* What to add to this rank's clock, at one of its moments, to get rank 0's clock plus rank 0's own `offset`. */
struct clock_reading {
    int64_t moment, offset;
};

int courier_read_clocks(const struct courier *courier, struct clock_reading *reading);
