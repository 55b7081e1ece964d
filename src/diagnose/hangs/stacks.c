#include "diagnose/hangs/stacks.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"

#include <string.h>

/* Ranks in one loop are at as many different instructions as it has. */
enum { PLACES_IN_A_FUNCTION = 16, MOST_GROUPS = 2048 };

bool stack_record_check(struct stack_record *record, int job_size)
{
    if (record->range_count < 0 || record->range_count > (int)COUNT_OF(record->ranges)) return false;
    for (const struct rank_range *range = record->ranges; range < record->ranges + record->range_count; range++)
        if (range->first < 0 || range->first > range->last || range->last >= job_size) return false;
    return backtrace_check(&record->stack.backtrace);
}

static uint64_t way_of(const struct stack *stack)
{
    const struct backtrace *backtrace = &stack->backtrace;

    return hash_add(hash_add(backtrace_hash(backtrace, 1), text_hash(backtrace_module(backtrace, 0))), stack->function);
}

/* For an array that grows by one. */
static void *with_room(void *items, int count, size_t size)
{
    return count & (count - 1) ? items : memory_resize(items, MAX(2 * count, 1), size);
}

static struct stack_group *group_for(struct stacks *stacks, const struct stack *stack)
{
    static const struct stack unknown;
    struct stack_group *vague = NULL;
    uint64_t way = way_of(stack);
    int places = 0;

    for (struct stack_group *group = stacks->groups; group < stacks->groups + stacks->count; group++) {
        if (group->way != way) continue;
        if (group->stack.is_vague)
            vague = group;
        else if (!stack->is_vague && *group->stack.backtrace.offsets == *stack->backtrace.offsets)
            return group;
        places++;
    }

    bool is_vague = stack->is_vague || places >= PLACES_IN_A_FUNCTION;
    if (is_vague && vague) return vague;
    if (stacks->count >= MOST_GROUPS && stack != &unknown) return group_for(stacks, &unknown);

    stacks->groups = with_room(stacks->groups, stacks->count, sizeof *stacks->groups);
    stacks->groups[stacks->count] = (struct stack_group){*stack, .way = way};
    stacks->groups[stacks->count].stack.is_vague = is_vague;
    return &stacks->groups[stacks->count++];
}

void stacks_add(struct stacks *stacks, const struct stack_record *record)
{
    struct stack_group *group = group_for(stacks, &record->stack);

    for (const struct rank_range *range = record->ranges; range < record->ranges + record->range_count; range++) {
        group->ranges = with_room(group->ranges, group->range_count, sizeof *range);
        group->ranges[group->range_count++] = *range;
        group->rank_count += range->last - range->first + 1;
        stacks->rank_count += range->last - range->first + 1;
    }
}

static int by_first(const void *a, const void *b)
{
    return ((const struct rank_range *)a)->first - ((const struct rank_range *)b)->first;
}

void stacks_drain(struct stacks *stacks, void (*take)(const struct stack_record *, void *), void *context)
{
    for (int i = 0; i < stacks->count; i++) {
        struct stack_group *group = &stacks->groups[i];
        struct stack_record record = {.stack = group->stack};

        if (!group->range_count) continue;
        qsort(group->ranges, group->range_count, sizeof *group->ranges, by_first);
        for (const struct rank_range *range = group->ranges; range < group->ranges + group->range_count; range++) {
            if (record.range_count && record.ranges[record.range_count - 1].last + 1 == range->first) {
                record.ranges[record.range_count - 1].last = range->last;
                continue;
            }
            if (record.range_count == COUNT_OF(record.ranges)) {
                take(&record, context);
                record.range_count = 0;
            }
            record.ranges[record.range_count++] = *range;
        }
        take(&record, context);
    }
    stacks_clear(stacks);
}

void stacks_clear(struct stacks *stacks)
{
    for (int i = 0; i < stacks->count; i++) free(stacks->groups[i].ranges);
    free(stacks->groups);
    *stacks = (struct stacks){0};
}

void stack_group_mark(const struct stack_group *group, bool *ranks, bool value)
{
    for (const struct rank_range *range = group->ranges; range < group->ranges + group->range_count; range++)
        memset(ranks + range->first, value, range->last - range->first + 1);
}
