/* The colours and keys of a regular split, in a size that does not depend on the number of ranks.
 *
 * From each rank to the next, colour and key make a move. In a split into rows, planes or blocks there are only a few
 * different moves, and each comes at even intervals, except where a rarer one takes its place. */
#pragma once

#include <stdint.h>

enum { MOST_MOVES = 8, IRREGULAR = -1 };

struct choice {
    uint64_t colour;
    int64_t key;
};

struct pattern {
    int count; /* or IRREGULAR */
    struct move {
        struct choice by;
        int times, first, last; /* how many ranks it leads to, and the outermost of them */
        int interval;           /* the greatest that divides all their distances, or 0 */
    } moves[MOST_MOVES];
};

/* A process of a new group: its key, and its rank in the old one. */
struct recruit {
    int key, rank;
};

/* What one rank contributes. `before` is the choice of the rank before it, if there is one. */
struct pattern pattern_at(int rank, struct choice before, struct choice own);

/* The outcome is the same in any order. */
void pattern_merge(const struct pattern *other, struct pattern *pattern);

/* Given the pattern of all `size` ranks, lists those that have the colour of `rank`, and returns their number. If it
 * does not determine every rank's choice, all get IRREGULAR. */
int pattern_recruit(struct pattern pattern, int size, int rank, struct choice own, struct recruit *recruits);
