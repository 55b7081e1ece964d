#include "object/group.h"

#include "base/memory.h"
#include "runtime/runtime.h"

struct member {
    int process, rank;
};

static struct group empty = {.rank = MPI_UNDEFINED, .stride = 1};

__attribute__((constructor)) static void predefine(void)
{
    object_init(&empty.object, OBJECT_GROUP, NULL);
    object_predefine(&empty.object, MPI_GROUP_EMPTY);
}

static void destroy(struct object *object)
{
    struct group *group = (struct group *)object;

    object_release(group->session);
    free(group->members);
    free(group->processes);
    free(group);
}

static struct group *group_new(int size)
{
    struct group *group = NEW(struct group);

    object_init(&group->object, OBJECT_GROUP, destroy);
    group->size = size;
    group->rank = MPI_UNDEFINED;
    return group;
}

struct group *group_of_range(int first, int stride, int size)
{
    if (!size) return object_retain(&empty);

    struct group *group = group_new(size);
    group->first = first;
    group->stride = size > 1 ? stride : 1;
    group->rank = group_rank_of(group, job.rank);
    return group;
}

struct group *group_of_processes(const int *processes, int size)
{
    int stride = size > 1 ? processes[1] - processes[0] : 1, regular = 1;

    while (regular < size && processes[regular] - processes[regular - 1] == stride) regular++;
    if (regular >= size) return group_of_range(size ? processes[0] : 0, stride, size);

    struct group *group = group_new(size);
    group->processes = memory_duplicate(processes, size * sizeof *processes);
    for (int rank = 0; rank < size; rank++)
        if (processes[rank] == job.rank) group->rank = rank;
    return group;
}

static int by_process(const void *a, const void *b)
{
    return ((const struct member *)a)->process - ((const struct member *)b)->process;
}

int group_rank_of(struct group *group, int process)
{
    if (!group->processes) {
        int distance = process - group->first, rank = distance / group->stride;
        return distance % group->stride == 0 && rank >= 0 && rank < group->size ? rank : MPI_UNDEFINED;
    }
    if (!group->members) {
        group->members = NEW_ARRAY(struct member, group->size);
        for (int rank = 0; rank < group->size; rank++)
            group->members[rank] = (struct member){group->processes[rank], rank};
        qsort(group->members, group->size, sizeof *group->members, by_process);
    }

    const struct member wanted = {.process = process};
    const struct member *found = bsearch(&wanted, group->members, group->size, sizeof wanted, by_process);
    return found ? found->rank : MPI_UNDEFINED;
}

/* Frees `processes`. */
static struct group *derive(const struct group *origin, int *processes, int size)
{
    struct group *group = group_of_processes(processes, size);

    if (size) group->session = object_retain(origin->session);
    free(processes);
    return group;
}

struct group *group_include(const struct group *group, const int *ranks, int count)
{
    int *processes = NEW_ARRAY(int, count);

    for (int i = 0; i < count; i++) processes[i] = group_process(group, ranks[i]);
    return derive(group, processes, count);
}

/* Lists the members of `group` that are in `other`, or else those that are not, and returns their number. */
static int filter(const struct group *group, struct group *other, bool inside, int *processes)
{
    int count = 0;

    for (int rank = 0; rank < group->size; rank++) {
        int process = group_process(group, rank);
        if ((group_rank_of(other, process) != MPI_UNDEFINED) == inside) processes[count++] = process;
    }
    return count;
}

struct group *group_union(struct group *first, struct group *second)
{
    int *processes = NEW_ARRAY(int, first->size + second->size);
    int size = filter(first, &empty, false, processes);

    size += filter(second, first, false, processes + size);
    return derive(first->size ? first : second, processes, size);
}

struct group *group_intersection(struct group *first, struct group *second)
{
    int *processes = NEW_ARRAY(int, first->size);

    return derive(first, processes, filter(first, second, true, processes));
}

struct group *group_difference(struct group *first, struct group *second)
{
    int *processes = NEW_ARRAY(int, first->size);

    return derive(first, processes, filter(first, second, false, processes));
}

int group_overlap(struct group *first, struct group *second)
{
    int count = 0;

    for (int rank = 0; rank < first->size; rank++)
        count += group_rank_of(second, group_process(first, rank)) != MPI_UNDEFINED;
    return count;
}

int group_compare(struct group *first, struct group *second)
{
    int same = 0;

    if (first == second) return MPI_IDENT;
    if (first->size != second->size) return MPI_UNEQUAL;
    while (same < first->size && group_process(first, same) == group_process(second, same)) same++;
    if (same == first->size) return MPI_IDENT;
    return group_overlap(first, second) == first->size ? MPI_SIMILAR : MPI_UNEQUAL;
}
