/* The stacks of ranks that are outside MPI. Those that agree are merged at each step of their way to the rank that
 * prints them, so what that one gets follows the number of different stacks, and not of ranks. */
#pragma once

#include "diagnose/program/backtrace.h"

struct rank_range {
    int first, last;
};

struct stack {
    struct backtrace backtrace; /* it is empty where the stack could not be read */
    uint64_t function;          /* the offset at which that of the innermost frame begins */
    int is_vague;               /* the ranks are at various places in that function */
};

/* A stack and some of its ranks, as it is sent. */
struct stack_record {
    struct stack stack;
    int range_count;
    struct rank_range ranges[64];
};

/* Makes one that came from the wire safe to use, and says whether it is. */
bool stack_record_check(struct stack_record *record, int job_size);

struct stack_group {
    struct stack stack;
    uint64_t way; /* a hash of all but the place in the innermost function */
    int rank_count, range_count;
    struct rank_range *ranges;
};

/* It starts zeroed. */
struct stacks {
    struct stack_group *groups;
    int count, rank_count;
};

void stacks_add(struct stacks *stacks, const struct stack_record *record);

/* Hands over all, in as few records as can hold them, and clears. */
void stacks_drain(struct stacks *stacks, void (*take)(const struct stack_record *, void *), void *context);
void stacks_clear(struct stacks *stacks);

/* Sets the entries of a group's ranks. */
void stack_group_mark(const struct stack_group *group, bool *ranks, bool value);

/* stack_tree.c: prints lines, each after a line feed, in which the stacks are one tree that fits a screen or two. */
void stacks_print(FILE *text, const struct stacks *stacks, int job_size);
