/* Heat spreading through a square plate whose edges are held at zero.
 *
 *     mpicc -O2 heat.c -o heat -lm && mpiexec -n 4 ./heat [POINTS [STEPS]]
 *
 * Each rank owns a tile of the plate, and trades its borders with its neighbours while it updates its interior. The
 * plate starts as a sum of two sine waves, each of which the scheme shrinks by a known factor in every step, so the
 * program can check every point of its answer. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define PI 3.14159265358979323846
#define DIFFUSION 0.2 /* in a step; the scheme is stable up to 0.25 */
#define TOLERANCE 1e-10

enum { SIDES = 4 };

struct tile {
    MPI_Comm grid;
    int points;                  /* along an edge of the whole plate */
    int first_row, first_column; /* of the tile in the plate */
    int rows, columns;
    int up, down, left, right; /* the neighbours, or MPI_PROC_NULL at an edge of the plate */
    MPI_Datatype column;
};

/* A field has a halo of one point around the tile, so its own points are numbered from 1. */
static double *at(const struct tile *tile, double *field, int row, int column)
{
    return &field[(size_t)row * (tile->columns + 2) + column];
}

static double wave(int points, int across, int along, int row, int column, int steps)
{
    double angle = PI / (points + 1);
    double shrinkage = 1 - 2 * DIFFUSION * (2 - cos(across * angle) - cos(along * angle));

    return pow(shrinkage, steps) * sin(across * angle * row) * sin(along * angle * column);
}

static double exact(const struct tile *tile, int row, int column, int steps)
{
    row += tile->first_row;
    column += tile->first_column;
    return wave(tile->points, 1, 1, row, column, steps) + 0.5 * wave(tile->points, 5, 8, row, column, steps);
}

static void share_out(int points, int parts, int part, int *first, int *count)
{
    *first = (int)((long long)points * part / parts);
    *count = (int)((long long)points * (part + 1) / parts) - *first;
}

static struct tile make_tile(int points, const int shape[2])
{
    struct tile tile = {.points = points};
    int periodic[2] = {0, 0}, place[2], rank;

    MPI_Cart_create(MPI_COMM_WORLD, 2, shape, periodic, 0, &tile.grid);
    MPI_Comm_rank(tile.grid, &rank);
    MPI_Cart_coords(tile.grid, rank, 2, place);
    MPI_Cart_shift(tile.grid, 0, 1, &tile.up, &tile.down);
    MPI_Cart_shift(tile.grid, 1, 1, &tile.left, &tile.right);
    share_out(points, shape[0], place[0], &tile.first_row, &tile.rows);
    share_out(points, shape[1], place[1], &tile.first_column, &tile.columns);
    MPI_Type_vector(tile.rows, 1, tile.columns + 2, MPI_DOUBLE, &tile.column);
    MPI_Type_commit(&tile.column);
    return tile;
}

static void start_halo_exchange(const struct tile *tile, double *field, MPI_Request requests[2 * SIDES])
{
    int rows = tile->rows, columns = tile->columns;
    const struct {
        int neighbour, count;
        MPI_Datatype type;
        double *border, *halo;
    } sides[SIDES] = {
        {tile->up, columns, MPI_DOUBLE, at(tile, field, 1, 1), at(tile, field, 0, 1)},
        {tile->down, columns, MPI_DOUBLE, at(tile, field, rows, 1), at(tile, field, rows + 1, 1)},
        {tile->left, 1, tile->column, at(tile, field, 1, 1), at(tile, field, 1, 0)},
        {tile->right, 1, tile->column, at(tile, field, 1, columns), at(tile, field, 1, columns + 1)},
    };

    for (int i = 0; i < SIDES; i++) {
        MPI_Irecv(sides[i].halo, sides[i].count, sides[i].type, sides[i].neighbour, 0, tile->grid, &requests[i]);
        MPI_Isend(sides[i].border, sides[i].count, sides[i].type, sides[i].neighbour, 0, tile->grid,
                  &requests[SIDES + i]);
    }
}

static void update(const struct tile *tile, double *old, double *next, int top, int bottom, int left, int right)
{
    for (int row = top; row <= bottom; row++) {
        const double *above = at(tile, old, row - 1, 0), *here = at(tile, old, row, 0),
                     *below = at(tile, old, row + 1, 0);
        double *result = at(tile, next, row, 0);
        for (int i = left; i <= right; i++)
            result[i] = here[i] + DIFFUSION * (above[i] + below[i] + here[i - 1] + here[i + 1] - 4 * here[i]);
    }
}

static void step(const struct tile *tile, double *old, double *next)
{
    MPI_Request requests[2 * SIDES];
    int rows = tile->rows, columns = tile->columns;

    start_halo_exchange(tile, old, requests);
    update(tile, old, next, 2, rows - 1, 2, columns - 1);
    MPI_Waitall(2 * SIDES, requests, MPI_STATUSES_IGNORE);
    update(tile, old, next, 1, 1, 1, columns);
    update(tile, old, next, rows, rows, 1, columns);
    update(tile, old, next, 1, rows, 1, 1);
    update(tile, old, next, 1, rows, columns, columns);
}

/* Returns the largest error on the plate. */
static double solve(const struct tile *tile, int steps)
{
    size_t size = (size_t)(tile->rows + 2) * (tile->columns + 2);
    double *fields[2] = {calloc(size, sizeof(double)), calloc(size, sizeof(double))}, error = 0;

    if (!fields[0] || !fields[1]) {
        fprintf(stderr, "heat: out of memory\n");
        MPI_Abort(tile->grid, 1);
    }
    for (int row = 1; row <= tile->rows; row++)
        for (int column = 1; column <= tile->columns; column++)
            *at(tile, fields[0], row, column) = exact(tile, row, column, 0);

    for (int i = 0; i < steps; i++) step(tile, fields[i % 2], fields[1 - i % 2]);

    for (int row = 1; row <= tile->rows; row++)
        for (int column = 1; column <= tile->columns; column++) {
            double difference = fabs(*at(tile, fields[steps % 2], row, column) - exact(tile, row, column, steps));
            error = isnan(difference) ? INFINITY : fmax(error, difference);
        }
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, tile->grid);
    free(fields[0]);
    free(fields[1]);
    return error;
}

/* Returns -1 for anything but a whole number up to a million. */
static int number(const char *text)
{
    char *end;
    long value = strtol(text, &end, 10);

    return end == text || *end || value < 0 || value > 1000000 ? -1 : (int)value;
}

int main(int argc, char **argv)
{
    int rank, size, shape[2] = {0, 0};

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Dims_create(size, 2, shape);

    int points = argc > 1 ? number(argv[1]) : 512, steps = argc > 2 ? number(argv[2]) : 1000;
    if (argc > 3 || points < shape[0] || steps < 0) {
        if (rank == 0) fprintf(stderr, "usage: heat [POINTS [STEPS]], with at least %d points\n", shape[0]);
        MPI_Finalize();
        return 2;
    }

    struct tile tile = make_tile(points, shape);
    double start = MPI_Wtime(), error = solve(&tile, steps);
    if (rank == 0) {
        printf("%d x %d points on %d x %d ranks, %d steps in %.2f s\n", points, points, shape[0], shape[1], steps,
               MPI_Wtime() - start);
        printf("largest error against the exact solution: %.1e\n%s\n", error, error < TOLERANCE ? "passed" : "FAILED");
    }
    MPI_Type_free(&tile.column);
    MPI_Comm_free(&tile.grid);
    MPI_Finalize();
    return error < TOLERANCE ? 0 : 1;
}
