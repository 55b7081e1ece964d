/* Heat spreading through a square plate, in a program that outlives the death of its ranks.
 *
 *     mpicc -O2 resilient_heat.c -o resilient_heat -lm
 *     mpiexec --keep-going -n 4 ./resilient_heat [POINTS [STEPS [RANK...]]]
 *
 * Each RANK kills itself on the way. You can also kill any of them yourself.
 *
 * Each rank owns a block of rows. After every stretch of steps it saves the block, and gives a copy to the next rank.
 * Then all agree on whether the stretch went well. If not, the survivors make a communicator of their own, share out
 * the saved rows anew, and do the stretch again. */
#include <math.h>
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PI 3.14159265358979323846
#define DIFFUSION 0.2
#define TOLERANCE 1e-10

enum { STRETCH = 50 };

struct span {
    int first, rows;
};

/* Its values have a border of one point all round, so its own are numbered from 1. */
struct block {
    struct span span;
    double *values;
};

struct checkpoint {
    int step;
    struct block own, neighbours;
};

static MPI_Comm comm;
static int rank, size, points;

/* ---- The plate ---- */

static double *row_of(struct block block, int row)
{
    return &block.values[(size_t)row * (points + 2)];
}

static struct span span_of(int owner)
{
    int first = (int)((long long)points * owner / size);

    return (struct span){first, (int)((long long)points * (owner + 1) / size) - first};
}

static void renew(struct block *block, struct span span)
{
    free(block->values);
    *block = (struct block){span, calloc((size_t)(span.rows + 2) * (points + 2), sizeof(double))};
    if (block->values) return;
    fprintf(stderr, "resilient_heat: out of memory\n");
    MPI_Abort(MPI_COMM_WORLD, 1);
}

/* The scheme shrinks a sine wave by a known factor in every step. */
static double exact(int row, int column, int step)
{
    double angle = PI / (points + 1), shrinkage = 1 - 2 * DIFFUSION * (2 - cos(3 * angle) - cos(2 * angle));

    return pow(shrinkage, step) * sin(3 * angle * row) * sin(2 * angle * column);
}

static int take_step(struct block old, struct block next)
{
    int up = rank ? rank - 1 : MPI_PROC_NULL, down = rank + 1 < size ? rank + 1 : MPI_PROC_NULL;
    int rows = old.span.rows, width = points + 2;
    int err = MPI_Sendrecv(row_of(old, 1), width, MPI_DOUBLE, up, 0, row_of(old, rows + 1), width, MPI_DOUBLE, down, 0,
                           comm, MPI_STATUS_IGNORE);

    if (!err)
        err = MPI_Sendrecv(row_of(old, rows), width, MPI_DOUBLE, down, 0, row_of(old, 0), width, MPI_DOUBLE, up, 0,
                           comm, MPI_STATUS_IGNORE);
    for (int row = 1; row <= rows && !err; row++) {
        const double *above = row_of(old, row - 1), *here = row_of(old, row), *below = row_of(old, row + 1);
        double *result = row_of(next, row);

        for (int i = 1; i <= points; i++)
            result[i] = here[i] + DIFFUSION * (above[i] + below[i] + here[i - 1] + here[i + 1] - 4 * here[i]);
    }
    return err;
}

static int find_error(struct block block, int step, double *error)
{
    *error = 0;
    for (int row = 1; row <= block.span.rows; row++)
        for (int i = 1; i <= points; i++) {
            double difference = fabs(row_of(block, row)[i] - exact(block.span.first + row, i, step));
            *error = isnan(difference) ? INFINITY : fmax(*error, difference);
        }
    return MPI_Allreduce(MPI_IN_PLACE, error, 1, MPI_DOUBLE, MPI_MAX, comm);
}

/* ---- Saving and restoring ---- */

static int save(struct block block, int step, struct checkpoint *checkpoint)
{
    int before = (rank + size - 1) % size, width = points + 2;

    checkpoint->step = step;
    renew(&checkpoint->own, block.span);
    renew(&checkpoint->neighbours, span_of(before));
    memcpy(row_of(checkpoint->own, 1), row_of(block, 1), (size_t)block.span.rows * width * sizeof(double));
    return MPI_Sendrecv(row_of(block, 1), block.span.rows * width, MPI_DOUBLE, (rank + 1) % size, 1,
                        row_of(checkpoint->neighbours, 1), span_of(before).rows * width, MPI_DOUBLE, before, 1, comm,
                        MPI_STATUS_IGNORE);
}

static double *saved_row(const struct checkpoint *saved, int row)
{
    struct block block = saved->own;

    if (row < block.span.first || row >= block.span.first + block.span.rows) block = saved->neighbours;
    row -= block.span.first;
    return row >= 0 && row < block.span.rows ? row_of(block, row + 1) : NULL;
}

/* All go through the rows in the same order, so that no two wait for each other. */
static int move_rows(const struct checkpoint *saved, const int *keepers, struct block block)
{
    int err = MPI_SUCCESS, width = points + 2;

    for (int row = 0, owner = 0; row < points && !err; row++) {
        while (row >= span_of(owner).first + span_of(owner).rows) owner++;

        double *place = owner == rank ? row_of(block, row - block.span.first + 1) : NULL;
        if (place || keepers[row] == rank)
            err = MPI_Sendrecv(saved_row(saved, row), keepers[row] == rank ? width : 0, MPI_DOUBLE,
                               keepers[row] == rank ? owner : MPI_PROC_NULL, 2, place, place ? width : 0, MPI_DOUBLE,
                               place ? keepers[row] : MPI_PROC_NULL, 2, comm, MPI_STATUS_IGNORE);
    }
    return err;
}

/* Nobody has the rows at the start, or when two neighbours have died together. Then it begins at step 0. */
static int restore(const struct checkpoint *saved, struct block block, int *step)
{
    int *keepers = malloc(points * sizeof *keepers);

    for (int row = 0; row < points; row++) keepers[row] = saved_row(saved, row) ? rank : -1;

    int err = MPI_Allreduce(MPI_IN_PLACE, keepers, points, MPI_INT, MPI_MAX, comm);
    *step = saved->step;
    for (int row = 0; row < points; row++)
        if (keepers[row] < 0) *step = 0;
    if (!err && *step) err = move_rows(saved, keepers, block);
    for (int row = 1; row <= block.span.rows && !*step; row++)
        for (int i = 1; i <= points; i++) row_of(block, row)[i] = exact(block.span.first + row, i, 0);
    free(keepers);
    return err;
}

/* ---- Surviving ---- */

/* Only some ranks see an error. Revoking stops the others, and agreeing gives all the same answer. */
static bool went_well(int err)
{
    int flag = err == MPI_SUCCESS;

    if (err) MPIX_Comm_revoke(comm);
    return MPIX_Comm_agree(comm, &flag) == MPI_SUCCESS && flag;
}

static void drop_the_dead(void)
{
    MPI_Comm survivors;

    MPIX_Comm_shrink(comm, &survivors);
    MPI_Comm_free(&comm);
    comm = survivors;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
}

/* Returns the largest error on the plate. */
static double solve(int steps, int step_of_death)
{
    struct checkpoint checkpoints[2] = {{0}}, *saved = &checkpoints[0];
    struct block blocks[2] = {{{0, 0}, NULL}};
    double error = INFINITY;
    int step = 0;

    for (bool is_sound = false; !is_sound || step < steps;) {
        struct checkpoint *draft = saved == checkpoints ? saved + 1 : checkpoints;
        int err = MPI_SUCCESS;

        if (!is_sound) {
            for (int i = 0; i < 2; i++) renew(&blocks[i], span_of(rank));
            err = restore(saved, blocks[0], &step);
            if (!err && !rank) printf("%d ranks go on from step %d\n", size, step);
        }
        for (int end = step + STRETCH < steps ? step + STRETCH : steps; !err && step < end; step++) {
            struct block old = blocks[0];

            if (step == step_of_death) raise(SIGKILL);
            err = take_step(old, blocks[1]);
            blocks[0] = blocks[1];
            blocks[1] = old;
        }
        if (!err) err = step < steps ? save(blocks[0], step, draft) : find_error(blocks[0], step, &error);
        is_sound = went_well(err);
        if (is_sound)
            saved = draft;
        else
            drop_the_dead();
    }
    for (int i = 0; i < 2; i++) {
        free(blocks[i].values);
        free(checkpoints[i].own.values);
        free(checkpoints[i].neighbours.values);
    }
    return error;
}

/* Returns -1 for anything but a whole number up to `most`. */
static int number(const char *text, int most)
{
    char *end;
    long value = strtol(text, &end, 10);

    return end == text || *end || value < 0 || value > most ? -1 : (int)value;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPIX_Comm_shrink(MPI_COMM_WORLD, &comm); /* as MPI_Comm_dup, but it cannot fail on some ranks only */
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    points = argc > 1 ? number(argv[1], 40000) : 512;

    int steps = argc > 2 ? number(argv[2], 1000000) : 1000, step_of_death = -1;
    bool is_usable = points >= size && steps >= 0;
    for (int i = 3; i < argc; i++) {
        is_usable &= number(argv[i], size - 1) >= 0;
        if (number(argv[i], size - 1) == rank) step_of_death = steps / (argc - 2) * (i - 2) + STRETCH / 2;
    }

    double error = is_usable ? solve(steps, step_of_death) : INFINITY;
    if (!rank && is_usable)
        printf("largest error against the exact solution: %.1e\n%s\n", error, error < TOLERANCE ? "passed" : "FAILED");
    else if (!rank)
        fprintf(stderr, "usage: resilient_heat [POINTS [STEPS [RANK...]]], with at least %d points\n", size);
    MPI_Comm_free(&comm);
    MPI_Finalize();
    return !is_usable ? 2 : error >= TOLERANCE;
}
