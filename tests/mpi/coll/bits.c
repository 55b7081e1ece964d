/* Floating-point reductions, to the last bit. */
#include "cases.h"
#include "trial.h"

#include <stdlib.h>

enum { PERIOD = 251 }; /* of the operands */

/* Of very different sizes, so that the order of the additions shows. */
static double operand_of(int rank, int index)
{
    uint64_t state = (uint64_t)rank << 32 | index % PERIOD, bits = random_next(&state);

    return ((double)(bits >> 11) - 0x1p52) / (double)(UINT64_C(1) << bits % 40) / 3;
}

/* Pairs until a power of two is left, and then level by level. It spoils the terms. */
static double sum_by_tree(double *terms, int count)
{
    int leaves = 1;

    if (count == 1) return terms[0];
    while (2 * leaves < count) leaves *= 2;
    for (int i = 0, pairs = count - leaves; i < leaves; i++)
        terms[i] = i < pairs ? terms[2 * i] + terms[2 * i + 1] : terms[i + pairs];
    return sum_by_tree(terms, leaves);
}

/* For each rank, the lowest rank of its node. */
static void find_leaders(int *leaders)
{
    MPI_Comm node;
    int leader = world_rank;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Bcast(&leader, 1, MPI_INT, 0, node);
    MPI_Allgather(&leader, 1, MPI_INT, leaders, 1, MPI_INT, MPI_COMM_WORLD);
    MPI_Comm_free(&node);
}

static double documented_sum(int index, const int *leaders)
{
    double sums[MOST_BLOCKS], terms[MOST_BLOCKS];
    int nodes = 0;

    for (int first = 0; first < world_size; first++) {
        int count = 0;

        if (leaders[first] != first) continue;
        for (int rank = first; rank < world_size; rank++)
            if (leaders[rank] == first) terms[count++] = operand_of(rank, index);
        sums[nodes++] = sum_by_tree(terms, count);
    }
    return sum_by_tree(sums, nodes);
}

static void expect_sums(const double *sums, int first, int count, const double *documented)
{
    for (int i = 0; i < count; i++) EXPECT(sums[i] == documented[(first + i) % PERIOD]);
}

/* The model knows the placement, and nothing of the route, the form, the length or the algorithm. */
void sums_have_the_documented_bits(void)
{
    static const int counts[] = {1, 6, 251, 2600, 70001};
    int leaders[MOST_BLOCKS] = {0};
    double documented[PERIOD];
    MPI_Comm comm;

    if (!getenv("WEFT_REPRODUCIBLE")) find_leaders(leaders);
    for (int index = 0; index < PERIOD; index++) documented[index] = documented_sum(index, leaders);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int i = 0; i < 5 * FORMS; i++) {
        struct trial trial = {.comm = comm, .form = i < 5 || i >= 10 ? BLOCKING : NONBLOCKING};
        int count = counts[i % 5], root = i % world_size, share = count / world_size;
        double *operands = malloc(count * sizeof *operands), *sums = calloc(count, sizeof *sums);

        for (int index = 0; index < count; index++) operands[index] = operand_of(world_rank, index);
        CALL(&trial, Reduce, reduce, operands, sums, count, MPI_DOUBLE, MPI_SUM, root);
        trial_complete(&trial);
        if (world_rank == root) expect_sums(sums, 0, count, documented);
        CALL(&trial, Allreduce, allreduce, operands, sums, count, MPI_DOUBLE, MPI_SUM);
        trial_complete(&trial);
        expect_sums(sums, 0, count, documented);
        CALL(&trial, Reduce_scatter_block, reduce_scatter_block, operands, sums, share, MPI_DOUBLE, MPI_SUM);
        trial_complete(&trial);
        expect_sums(sums, world_rank * share, share, documented);
        free(operands);
        free(sums);
    }
    MPI_Comm_free(&comm);
}

void pairs_with_padding_are_reduced(void)
{
    enum { COUNT = 3000 };
    static struct {
        double value;
        int rank;
    } pairs[COUNT];

    for (int count = 1; count <= COUNT; count += COUNT - 1) {
        for (int i = 0; i < count; i++) {
            pairs[i].value = world_rank >= i % world_size;
            pairs[i].rank = world_rank;
        }
        MPI_Allreduce(MPI_IN_PLACE, pairs, count, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD);
        for (int i = 0; i < count; i++) EXPECT(pairs[i].value == 1 && pairs[i].rank == i % world_size);
    }
}
