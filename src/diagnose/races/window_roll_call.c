/* A rank that frees a window while another is in a fence has left that fence out, or the other has one too many. */
#include "base/memory.h"
#include "coll/coll.h"
#include "coll/placement.h"
#include "diagnose/naming.h"
#include "diagnose/races/races.h"
#include "rma/loss.h"
#include "runtime/runtime.h"

static int merge(struct window *window, void *words, size_t bytes)
{
    struct team all = {.rank = window->rank, .size = window->size};

    return coll_merge_among(window->comm, &all, words, (MPI_Count)bytes);
}

/* The lowest rank on each side says where it is. */
static int condemn(struct window *window, bool is_freeing)
{
    size_t bytes = ROUND_UP(window->size, 8);
    uint8_t *frees = memory_zeroed(bytes, 1);
    int first[2] = {0, 0};
    struct place places[2] = {0};
    char name[COMM_NAME_SIZE];

    frees[window->rank] = is_freeing;

    int err = merge(window, frees, bytes);
    for (int rank = window->size - 1; rank >= 0; rank--) first[frees[rank] != 0] = rank;
    free(frees);
    if (window->rank == first[is_freeing]) places[is_freeing] = place_of(site_of_caller());
    if (!err) err = merge(window, places, sizeof places);
    if (err) return err;
    END_TEXT(places[0].module);
    END_TEXT(places[1].module);
    name_comm(window->comm, name);
    runtime_abort(EXIT_FAILURE,
                  memory_format("check: an MPI_Win_fence is missing on rank %d, for %s\n"
                                "rank %d calls MPI_Win_fence%s\nrank %d calls MPI_Win_free%s\n"
                                "A fence is collective: every rank of the window must call it equally often.",
                                window_process(window, first[1]), name, window_process(window, first[0]),
                                place_describe(&places[0]), window_process(window, first[1]),
                                place_describe(&places[1])));
}

unsigned window_roll_call(struct window *window, unsigned own)
{
    uint64_t all = own;
    int err = window->loss ? window->loss : merge(window, &all, sizeof all);

    if (!err && all & ROLL_FENCE && all & ROLL_FREE) err = condemn(window, own & ROLL_FREE);
    if (err) window_break(window, err);
    return (unsigned)all;
}
