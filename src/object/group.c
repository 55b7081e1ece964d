#include "object/group.h"

#include "base/memory.h"
#include "runtime/runtime.h"

#include <limits.h>

enum { MOST_DIGITS = 31 };

struct member {
    int process, rank;
};

static struct group empty = {.rank = MPI_UNDEFINED, .stride = 1};

__attribute__((constructor)) static void predefine(void)
{
    object_init(&empty.object, OBJECT_GROUP, NULL);
    object_predefine(&empty.object, MPI_GROUP_EMPTY);
}

static void (*count_stranger)(int process, int change);

void groups_on_strangers(void (*count)(int process, int change))
{
    count_stranger = count;
}

static struct group *count_strangers(struct group *group, int change)
{
    group->has_strangers = group_highest(group) >= job.size;
    for (int rank = 0; group->has_strangers && count_stranger && rank < group->size; rank++)
        if (group_process(group, rank) >= job.size) count_stranger(group_process(group, rank), change);
    return group;
}

static void destroy(struct object *object)
{
    struct group *group = (struct group *)object;

    count_strangers(group, -1);
    object_release(group->session);
    object_release(group->placement);
    free(group->digits);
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
    return count_strangers(group, 1);
}

/* Whether the first `length` processes come again from `start`, all moved by the same amount. */
static bool repeats_at(const int *processes, int length, int start, int64_t moved)
{
    for (int i = 0; i < length; i++)
        if (processes[start + i] != processes[i] + moved) return false;
    return true;
}

/* Each stride must pass all that the smaller ones reach, so that division finds a rank. */
static bool strides_nest(const struct digit *digits, int count)
{
    for (int i = 0; i < count; i++) {
        int64_t reach = 0;

        for (int other = 0; other < count; other++)
            if (other != i && abs(digits[other].stride) <= abs(digits[i].stride))
                reach += (int64_t)(digits[other].radix - 1) * abs(digits[other].stride);
        if (reach >= abs(digits[i].stride)) return false;
    }
    return true;
}

/* Returns how many digits describe the processes, or 0 if none do. */
static int find_digits(const int *processes, int size, struct digit *digits)
{
    int count = 0;

    for (int length = 1; length < size; length *= digits[count++].radix) {
        int stride = processes[length] - processes[0], radix = 1;

        while (radix < size / length && repeats_at(processes, length, radix * length, (int64_t)radix * stride)) radix++;
        if (radix == 1 || size / length % radix) return 0;
        digits[count] = (struct digit){radix, stride};
    }
    digits[count] = (struct digit){0};
    return strides_nest(digits, count) ? count : 0;
}

struct group *group_of_processes(const int *processes, int size)
{
    if (size <= 2) return group_of_range(size ? processes[0] : 0, size > 1 ? processes[1] - processes[0] : 1, size);

    struct digit digits[MOST_DIGITS + 1];
    int count = find_digits(processes, size, digits);
    if (count == 1) return group_of_range(processes[0], digits->stride, size);

    struct group *group = group_new(size);
    group->first = processes[0];
    if (count)
        group->digits = memory_duplicate(digits, (count + 1) * sizeof *digits);
    else
        group->processes = memory_duplicate(processes, size * sizeof *processes);
    for (int rank = 0; rank < size; rank++)
        if (processes[rank] == job.rank) group->rank = rank;
    return count_strangers(group, 1);
}

int group_highest(const struct group *group)
{
    int highest = group->size ? group->first + MAX(group->stride, 0) * (group->size - 1) : -1;

    for (const struct digit *digit = group->digits; digit && digit->radix; digit++)
        highest += MAX(digit->stride, 0) * (digit->radix - 1);
    for (int rank = 0; group->processes && rank < group->size; rank++) highest = MAX(highest, group->processes[rank]);
    return highest;
}

/* Counts down from the highest process, taking the digits by falling stride. */
static NOINLINE int rank_by_digits(const struct group *group, int process)
{
    int left = group_highest(group) - process, rank = 0;

    for (int above = INT_MAX; left >= 0;) {
        struct digit next = {0};
        int weight = 1, its_weight = 0;

        for (const struct digit *digit = group->digits; digit->radix; weight *= digit++->radix) {
            if (abs(digit->stride) >= above || abs(digit->stride) < abs(next.stride)) continue;
            next = *digit;
            its_weight = weight;
        }
        if (!next.radix) return left ? MPI_UNDEFINED : rank;
        above = abs(next.stride);

        int steps = MIN(left / above, next.radix - 1);
        rank += (next.stride > 0 ? next.radix - 1 - steps : steps) * its_weight;
        left -= steps * above;
    }
    return MPI_UNDEFINED;
}

static int by_process(const void *a, const void *b)
{
    return ((const struct member *)a)->process - ((const struct member *)b)->process;
}

/* Threads may search a group at once. */
static const struct member *members_of(struct group *group)
{
    struct member *known = group->members;

    if (known) return known;

    struct member *members = NEW_ARRAY(struct member, group->size);
    for (int rank = 0; rank < group->size; rank++) members[rank] = (struct member){group->processes[rank], rank};
    qsort(members, group->size, sizeof *members, by_process);
    if (atomic_compare_exchange_strong(&group->members, &known, members)) return members;
    free(members);
    return known;
}

static NOINLINE int rank_by_search(struct group *group, int process)
{
    const struct member wanted = {.process = process};
    const struct member *found = bsearch(&wanted, members_of(group), group->size, sizeof wanted, by_process);

    return found ? found->rank : MPI_UNDEFINED;
}

int group_rank_of(struct group *group, int process)
{
    if (!group->stride) return group->digits ? rank_by_digits(group, process) : rank_by_search(group, process);

    int distance = process - group->first, rank = distance / group->stride;
    return distance % group->stride == 0 && rank >= 0 && rank < group->size ? rank : MPI_UNDEFINED;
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

struct group *group_include_range(const struct group *group, int first, int stride, int count)
{
    if (group->stride) {
        struct group *part = group_of_range(group_process(group, first), stride * group->stride, count);

        if (count) part->session = object_retain(group->session);
        return part;
    }
    int *processes = NEW_ARRAY(int, count);
    for (int i = 0; i < count; i++) processes[i] = group_process(group, first + i * stride);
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
