#include "io/aggregators.h"

#include "base/memory.h"
#include "core/device.h"

/* Enough to overlap one's exchange with another's write, and too few to crowd the file system. */
enum { AGGREGATORS_PER_NODE = 4 };

struct candidate {
    int key, rank;
};

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;

    if (a->key != b->key) return a->key < b->key ? -1 : 1;
    return a->rank - b->rank;
}

struct aggregators aggregators_choose(const struct comm *comm)
{
    struct aggregators chosen = {.ranks = NEW_ARRAY(int, comm->size)};
    struct candidate *candidates = NEW_ARRAY(struct candidate, comm->size);
    int place = 0;

    for (int rank = 0; rank < comm->size; rank++)
        candidates[rank] = (struct candidate){device_node_of(group_process(comm->local, rank)), rank};
    qsort(candidates, comm->size, sizeof *candidates, compare_candidates);
    chosen.one_node = candidates[0].key == candidates[comm->size - 1].key;

    /* The key changes from the node to the rank's place on it. */
    for (int i = 0; i < comm->size; i++) {
        bool last_of_node = i + 1 == comm->size || candidates[i + 1].key != candidates[i].key;

        candidates[i].key = place;
        chosen.usual_count += place < AGGREGATORS_PER_NODE;
        place = last_of_node ? 0 : place + 1;
    }
    qsort(candidates, comm->size, sizeof *candidates, compare_candidates);
    for (int i = 0; i < comm->size; i++) chosen.ranks[i] = candidates[i].rank;
    free(candidates);
    return chosen;
}
