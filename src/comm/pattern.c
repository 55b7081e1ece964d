#include "comm/pattern.h"

#include "base/compiler.h"

#include <stdlib.h>

struct pattern pattern_at(int rank, struct choice before, struct choice own)
{
    struct choice by = {own.colour - before.colour, own.key - before.key};

    return (struct pattern){.count = rank > 0, .moves = {{by, 1, rank, rank, 0}}};
}

static int common_divisor(int a, int b)
{
    return b ? common_divisor(b, a % b) : a;
}

static void add_move(struct pattern *pattern, const struct move *added)
{
    for (struct move *move = pattern->moves; move < pattern->moves + pattern->count; move++) {
        if (move->by.colour != added->by.colour || move->by.key != added->by.key) continue;
        move->interval =
            common_divisor(common_divisor(move->interval, added->interval), abs(move->first - added->first));
        move->times += added->times;
        move->first = MIN(move->first, added->first);
        move->last = MAX(move->last, added->last);
        return;
    }
    if (pattern->count < MOST_MOVES)
        pattern->moves[pattern->count++] = *added;
    else
        pattern->count = IRREGULAR;
}

void pattern_merge(const struct pattern *other, struct pattern *pattern)
{
    if (other->count == IRREGULAR) pattern->count = IRREGULAR;
    for (int i = 0; i < other->count && pattern->count != IRREGULAR; i++) add_move(pattern, &other->moves[i]);
}

static int by_rarity(const void *a, const void *b)
{
    const struct move *first = a, *second = b;

    if (first->times != second->times) return first->times - second->times;
    return first->interval != second->interval ? second->interval - first->interval : second->first - first->first;
}

/* Makes the rarest move that is due at `rank`, and counts it off. Each move's `first` is where it is next due. */
static void move_to(struct pattern *rest, int rank, struct choice *choice)
{
    struct move *made = NULL;

    for (struct move *move = rest->moves; move < rest->moves + rest->count; move++) {
        if (move->first != rank) continue;
        if (rank < move->last) move->first += move->interval;
        if (!made) made = move;
    }
    if (!made) return;
    made->times--;
    choice->colour += made->by.colour;
    choice->key += made->by.key;
}

/* A move is due wherever it truly comes, and maybe elsewhere. So if the rarest is made just as often as it truly comes,
 * it is made in the right places, and then the same holds for the next. */
int pattern_recruit(struct pattern pattern, int size, int rank, struct choice own, struct recruit *recruits)
{
    if (pattern.count == IRREGULAR) return IRREGULAR;
    qsort(pattern.moves, pattern.count, sizeof *pattern.moves, by_rarity);

    struct pattern rest = pattern;
    struct choice moved = {0}, choice = own;
    for (int next = 1; next < size; next++) {
        move_to(&rest, next, &moved);
        if (next == rank) choice = (struct choice){own.colour - moved.colour, own.key - moved.key};
    }
    for (int i = 0; i < rest.count; i++)
        if (rest.moves[i].times) return IRREGULAR;

    int count = 0;
    for (int next = 0; next < size; next++) {
        if (next) move_to(&pattern, next, &choice);
        if (choice.colour == own.colour) recruits[count++] = (struct recruit){(int)choice.key, next};
    }
    return count;
}
