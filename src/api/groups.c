#include "api/results.h"
#include "base/memory.h"

int api_group_size(MPI_Group handle, int *size)
{
    struct group *group;
    int err = check_group(handle, &group);

    if (!err) *size = group->size;
    return err;
}

int api_group_rank(MPI_Group handle, int *rank)
{
    struct group *group;
    int err = check_group(handle, &group);

    if (!err) *rank = group->rank;
    return err;
}

int api_group_free(MPI_Group *handle)
{
    struct group *group;
    int err = check_group(*handle, &group);

    if (err) return err;
    if (group->size) object_take_back(group);
    *handle = MPI_GROUP_NULL;
    return MPI_SUCCESS;
}

static int check_pair(MPI_Group handle1, MPI_Group handle2, struct group **first, struct group **second)
{
    int err = check_handle(handle1, OBJECT_GROUP, "group1", first);

    return err ? err : check_handle(handle2, OBJECT_GROUP, "group2", second);
}

static int check_list(int n, const void *list, const char *argument)
{
    int err = check_not_negative(n, MPI_ERR_ARG, "n");

    return err ? err : check_array(list, n, argument);
}

int api_group_translate_ranks(MPI_Group group1, int n, const int ranks1[], MPI_Group group2, int ranks2[])
{
    struct group *from, *to;
    int err = check_pair(group1, group2, &from, &to);

    if (!err) err = check_list(n, ranks1, "ranks1");
    if (!err) err = check_list(n, ranks2, "ranks2");
    for (int i = 0; i < n && !err; i++) {
        int rank = ranks1[i];
        if (rank != MPI_PROC_NULL) err = check_member(from, rank, "one of ranks1");
        if (!err) ranks2[i] = rank == MPI_PROC_NULL ? rank : group_rank_of(to, group_process(from, rank));
    }
    return err;
}

int api_group_compare(MPI_Group group1, MPI_Group group2, int *result)
{
    struct group *first, *second;
    int err = check_pair(group1, group2, &first, &second);

    if (!err) *result = group_compare(first, second);
    return err;
}

static int combine(MPI_Group group1, MPI_Group group2, struct group *(*combination)(struct group *, struct group *),
                   MPI_Group *result)
{
    struct group *first, *second;
    int err = check_pair(group1, group2, &first, &second);

    if (!err) *result = group_handle(combination(first, second));
    return err;
}

int api_group_union(MPI_Group group1, MPI_Group group2, MPI_Group *result)
{
    return combine(group1, group2, group_union, result);
}

int api_group_intersection(MPI_Group group1, MPI_Group group2, MPI_Group *result)
{
    return combine(group1, group2, group_intersection, result);
}

int api_group_difference(MPI_Group group1, MPI_Group group2, MPI_Group *result)
{
    return combine(group1, group2, group_difference, result);
}

/* Distinct ranks of a group, in the order in which they were named. */
struct selection {
    struct group *group;
    int count, *ranks;
    bool *chosen;
};

static int choose(struct selection *selection, int rank, int repeat_class)
{
    int err = check_member(selection->group, rank, "one of the ranks");

    if (err) return err;
    if (selection->chosen[rank]) return error_new(repeat_class, "rank %d is named twice", rank);
    selection->chosen[rank] = true;
    selection->ranks[selection->count++] = rank;
    return MPI_SUCCESS;
}

static int choose_range(struct selection *selection, const int range[3])
{
    int64_t first = range[0], last = range[1], stride = range[2];
    int err = MPI_SUCCESS;

    if (!stride || (last != first && (last > first) != (stride > 0)))
        return error_new(MPI_ERR_ARG, "a stride of %d does not lead from %d to %d", range[2], range[0], range[1]);
    for (int64_t i = 0; i <= (last - first) / stride && !err; i++)
        err = choose(selection, (int)(first + i * stride), MPI_ERR_ARG);
    return err;
}

enum listing { LIST_OF_RANKS, LIST_OF_RANGES };

static int select_group(MPI_Group handle, int n, const int *list, enum listing listing, bool exclude, MPI_Group *result)
{
    struct group *group;
    int err = check_group(handle, &group);

    if (!err) err = check_list(n, list, listing == LIST_OF_RANKS ? "ranks" : "ranges");
    if (err) return err;

    struct selection selection = {group, 0, NEW_ARRAY(int, group->size), NEW_ARRAY(bool, group->size)};
    for (int i = 0; i < n && !err; i++)
        err = listing == LIST_OF_RANKS ? choose(&selection, list[i], MPI_ERR_RANK)
                                       : choose_range(&selection, list + 3 * i);
    if (exclude) selection.count = 0;
    for (int rank = 0; exclude && rank < group->size; rank++)
        if (!selection.chosen[rank]) selection.ranks[selection.count++] = rank;
    if (!err) *result = group_handle(group_include(group, selection.ranks, selection.count));
    free(selection.ranks);
    free(selection.chosen);
    return err;
}

int api_group_incl(MPI_Group group, int n, const int ranks[], MPI_Group *result)
{
    return select_group(group, n, ranks, LIST_OF_RANKS, false, result);
}

int api_group_excl(MPI_Group group, int n, const int ranks[], MPI_Group *result)
{
    return select_group(group, n, ranks, LIST_OF_RANKS, true, result);
}

int api_group_range_incl(MPI_Group group, int n, int ranges[][3], MPI_Group *result)
{
    return select_group(group, n, (const int *)ranges, LIST_OF_RANGES, false, result);
}

int api_group_range_excl(MPI_Group group, int n, int ranges[][3], MPI_Group *result)
{
    return select_group(group, n, (const int *)ranges, LIST_OF_RANGES, true, result);
}
