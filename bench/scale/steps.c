#include "steps.h"

#include "stand_ins.h"

#include <mpi.h>
#include <stdbool.h>
#include <string.h>

enum { NEIGHBOURS = 26, FACE_WORDS = 128, BURST = 32 };

long buffered_sends;

static void expect(bool is_right, const char *what)
{
    if (!is_right) give_up("%s is wrong%s", what, cast.first_real ? " among mirrors; use --all-real" : "");
}

static void initialise(void)
{
    MPI_Init(NULL, NULL);
}

/* ---- Messages to the neighbours in a periodic grid of three dimensions ---- */

static void find_neighbours(int *ranks)
{
    int extents[3] = {0};

    MPI_Dims_create(cast.size, 3, extents);
    for (int corner = 0; corner <= NEIGHBOURS; corner++) {
        int rank = 0;
        for (int axis = 2, stride = 1, shifts = corner; axis >= 0; stride *= extents[axis--], shifts /= 3)
            rank += (cast.rank / stride + shifts % 3 - 1 + extents[axis]) % extents[axis] * stride;
        if (corner != NEIGHBOURS / 2) *ranks++ = rank;
    }
}

/* All sends begin before any receive. */
static void exchange(int each)
{
    static long out[FACE_WORDS], in[FACE_WORDS];
    static MPI_Request sends[NEIGHBOURS * BURST];
    static int finished[NEIGHBOURS * BURST];
    int neighbours[NEIGHBOURS], count = NEIGHBOURS * each;

    find_neighbours(neighbours);
    for (int i = 0; i < FACE_WORDS; i++) out[i] = i + each;
    for (int i = 0; i < count; i++)
        MPI_Isend(out, FACE_WORDS, MPI_LONG, neighbours[i % NEIGHBOURS], 0, MPI_COMM_WORLD, &sends[i]);

    buffered_sends = 0;
    for (double last = MPI_Wtime(); each > 1 && buffered_sends < count && MPI_Wtime() < last + 0.3;) {
        int over;
        MPI_Testsome(count, sends, &over, finished, MPI_STATUSES_IGNORE);
        fabric_rouse();
        buffered_sends += over;
        if (over) last = MPI_Wtime();
    }
    for (int i = 0; i < count; i++) {
        MPI_Recv(in, FACE_WORDS, MPI_LONG, neighbours[i % NEIGHBOURS], 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        expect(!memcmp(in, out, sizeof in), "a neighbour's message");
    }
    MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
}

static void halo(void)
{
    exchange(1);
}

static void burst(void)
{
    exchange(BURST);
}

/* ---- Collective calls ---- */

static void allreduce(void)
{
    int one = 1, sum;

    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

    /* A mirror doubles what has been summed so far, which gives the size only if all parts are equal. */
    expect(cast.first_real && cast.size & (cast.size - 1) ? sum > 0 : sum == cast.size, "the sum");
}

static void expect_place(MPI_Comm comm, int rank, int size)
{
    int own_rank, own_size;

    MPI_Comm_rank(comm, &own_rank);
    MPI_Comm_size(comm, &own_size);
    expect(own_rank == rank && own_size == size, "the new communicator");
}

static void duplicate(void)
{
    MPI_Comm comm;

    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    expect_place(comm, cast.rank, cast.size);
}

static void split_by_node(void)
{
    int place = cast.rank % cast.per_node, rest = cast.size - (cast.rank - place);
    MPI_Comm comm;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
    expect_place(comm, place, rest < cast.per_node ? rest : cast.per_node);
}

static void split_into_columns(void)
{
    enum { COLUMNS = 16 };
    int column = cast.rank % COLUMNS;
    MPI_Comm comm;

    MPI_Comm_split(MPI_COMM_WORLD, column, cast.rank, &comm);
    expect_place(comm, cast.rank / COLUMNS, (cast.size - column + COLUMNS - 1) / COLUMNS);
}

static void window(void)
{
    MPI_Win made;
    void *memory;

    MPI_Win_allocate(1024, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &made);
}

const struct step steps[] = {
    {"init", initialise},          {"halo", halo},     {"burst", burst},
    {"allreduce", allreduce},      {"dup", duplicate}, {"split-node", split_by_node},
    {"split", split_into_columns}, {"window", window}, {0},
};
