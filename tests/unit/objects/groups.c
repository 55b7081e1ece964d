/* Groups against plain arrays. */
#include "object/group.h"
#include "runtime/runtime.h"
#include "support/unit.h"

enum { PROCESSES = 24 };

struct model {
    int size, processes[PROCESSES];
};

static int position(const struct model *model, int process)
{
    for (int i = 0; i < model->size; i++)
        if (model->processes[i] == process) return i;
    return MPI_UNDEFINED;
}

/* The points of a box, whose strides may interleave. It stops growing where it would repeat a process. */
static struct model random_box(uint64_t *seed)
{
    struct model model = {1, {random_below(seed, PROCESSES)}};

    for (int dimension = 0; dimension < 8; dimension++) {
        int stride = random_below(seed, 19) - 9, size = model.size * (2 + random_below(seed, 2));
        struct model grown = model;

        while (grown.size < size) {
            int next = grown.processes[grown.size - model.size] + stride;

            if (next < 0 || next >= PROCESSES || position(&grown, next) != MPI_UNDEFINED) break;
            grown.processes[grown.size++] = next;
        }
        if (grown.size == size) model = grown;
    }
    return model;
}

/* Of those that are no box, half are strided, in either direction. */
static struct model random_model(uint64_t *seed)
{
    if (!random_below(seed, 3)) return random_box(seed);

    struct model model = {0};
    int stride = random_below(seed, 2) ? random_below(seed, 9) - 4 : 0, next = random_below(seed, PROCESSES);

    for (int tries = random_below(seed, PROCESSES); tries && next >= 0 && next < PROCESSES; tries--) {
        if (position(&model, next) == MPI_UNDEFINED) model.processes[model.size++] = next;
        next = stride ? next + stride : random_below(seed, PROCESSES);
    }
    return model;
}

static void expect_and_release(struct group *group, const struct model *model)
{
    CU_ASSERT_EQUAL_FATAL(group->size, model->size);
    CU_ASSERT_EQUAL(group->rank, position(model, job.rank));
    for (int rank = 0; rank < model->size; rank++) CU_ASSERT_EQUAL(group_process(group, rank), model->processes[rank]);
    for (int process = 0; process < PROCESSES; process++)
        CU_ASSERT_EQUAL(group_rank_of(group, process), position(model, process));
    object_release(group);
}

static void add_those(struct model *to, const struct model *from, const struct model *other, bool inside)
{
    for (int i = 0; i < from->size; i++)
        if ((position(other, from->processes[i]) != MPI_UNDEFINED) == inside)
            to->processes[to->size++] = from->processes[i];
}

static void set_operations_follow_the_model(void)
{
    uint64_t seed = 1;

    for (int trial = 0; trial < 2000; trial++) {
        struct model a = random_model(&seed), b = random_model(&seed), either = a, both = {0}, only_a = {0};
        job.rank = random_below(&seed, PROCESSES);

        struct group *first = group_of_processes(a.processes, a.size),
                     *second = group_of_processes(b.processes, b.size);
        add_those(&either, &b, &a, false);
        add_those(&both, &a, &b, true);
        add_those(&only_a, &a, &b, false);
        expect_and_release(group_union(first, second), &either);
        expect_and_release(group_intersection(first, second), &both);
        expect_and_release(group_difference(first, second), &only_a);
        CU_ASSERT_EQUAL(group_overlap(first, second), both.size);
        CU_ASSERT_EQUAL(group_compare(first, second) == MPI_UNEQUAL, either.size != both.size);
        expect_and_release(first, &a);
        expect_and_release(second, &b);
    }
}

static void regular_groups_keep_no_array(void)
{
    struct group *falling = group_of_processes((int[]){9, 6, 3, 0}, 4), *rising = group_of_range(0, 3, 4);

    CU_ASSERT_PTR_NULL(falling->processes);
    CU_ASSERT_EQUAL(group_compare(falling, rising), MPI_SIMILAR);
    object_release(falling);
    object_release(rising);
}

UNIT_TESTS(UNIT(set_operations_follow_the_model), UNIT(regular_groups_keep_no_array))
