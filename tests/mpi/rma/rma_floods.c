/* An origin that outruns its target waits, and does not hoard. Needs two ranks. */
#include "flavors.h"

#include <malloc.h>
#include <unistd.h>

enum { ROWS = 128, ROW = 128, STRIDED_PUTS = 200, WORD_OPERATIONS = 20000 };

enum flood { PUTS, GETS, ACCUMULATES, STRIDED };

static long heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();

    return (long)(heap.uordblks + heap.hblkhd);
}

static void pour(struct test_window *window, enum flood flood, MPI_Datatype rows, int step)
{
    static long data[2 * ROWS * ROW] = {1}, fetched[WORD_OPERATIONS];

    if (flood == PUTS) MPI_Put(data, 1, MPI_LONG, 1, step * sizeof(long), 1, MPI_LONG, window->win);
    if (flood == GETS) MPI_Get(&fetched[step], 1, MPI_LONG, 1, 0, 1, MPI_LONG, window->win);
    if (flood == ACCUMULATES) MPI_Accumulate(data, 1, MPI_LONG, 1, 0, 1, MPI_LONG, MPI_SUM, window->win);
    if (flood == STRIDED) MPI_Put(data, 1, rows, 1, 0, ROWS * ROW, MPI_LONG, window->win);
}

static void floods_are_bounded(void)
{
    static const long first_words[] = {[PUTS] = 1, [GETS] = 1, [ACCUMULATES] = 1 + WORD_OPERATIONS, [STRIDED] = 1};
    struct test_window window = open_window(HINTED, WORD_OPERATIONS * sizeof(long));
    MPI_Datatype rows;

    MPI_Type_vector(ROWS, ROW, 2 * ROW, MPI_LONG, &rows);
    MPI_Type_commit(&rows);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window.win);
    for (enum flood flood = PUTS; flood <= STRIDED; flood++) {
        MPI_Barrier(MPI_COMM_WORLD);

        long before = heap_bytes(), steps = flood == STRIDED ? STRIDED_PUTS : WORD_OPERATIONS;
        long most = flood == PUTS || flood == GETS ? 2 << 20 : 6 << 20;

        if (world_rank == 1) usleep(100000);
        for (int step = 0; world_rank == 0 && step < steps; step++) {
            pour(&window, flood, rows, step);
            if (step % (steps / 50) == 0 && heap_bytes() - before > most)
                FAIL("flood %d took %ld bytes in %d steps", flood, heap_bytes() - before, step);
        }
        MPI_Win_flush_all(window.win);
        settle(&window);
        if (world_rank == 1) EXPECT_EQUAL(*(long *)window.base, first_words[flood]);
    }
    MPI_Win_unlock_all(window.win);
    MPI_Type_free(&rows);
    close_window(&window);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(floods_are_bounded))
