#include "diagnose/hangs/mismatch.h"

#include <stdlib.h>

#define CURE "\nAll ranks of a communicator must make the same collective calls, in the same order."

static void print_call(FILE *text, const char *verb, const struct stance *stance)
{
    char *where = place_describe(&stance->place);

    fprintf(text, "rank %d %s %s%s", stance->rank, verb, *stance->call ? stance->call : "its exit", where);
    free(where);
}

static void print_calls(FILE *text, const struct awaited *awaited, const struct stance *waiter, const char *verb,
                        const struct stance *other)
{
    fprintf(text, "\nMismatched collectives on %s: ", awaited->comm);
    print_call(text, "is in", waiter);
    fputs(", but ", text);
    print_call(text, verb, other);
}

/* The form with large counts is the same call. */
static size_t length_of_name(const char *call)
{
    size_t length = strlen(call);

    return length > 2 && !strcmp(call + length - 2, "_c") ? length - 2 : length;
}

static bool make_same_call(const struct stance *a, const struct stance *b)
{
    return length_of_name(a->call) == length_of_name(b->call) && !strncmp(a->call, b->call, length_of_name(a->call));
}

/* The others end in a call that completes a request, which does not say what they are. */
static bool is_blocking(const struct stance *stance)
{
    return !strstr(stance->call, "MPI_Wait") && !strstr(stance->call, "MPI_Test") && stance->state == STANCE_BLOCKED;
}

static const struct awaited *collective_on(const struct stance *stance, uint64_t lineage)
{
    for (int i = 0; i < MIN(stance->awaited_count, AWAITED_SHOWN); i++)
        if (stance->awaited[i].is_collective && stance->awaited[i].lineage == lineage) return &stance->awaited[i];
    return NULL;
}

/* MPI_Win_free synchronises as a fence does, so one rank's may pass for another's fence. */
static void print_missing_fence(FILE *text, const struct awaited *awaited, const struct stance *waiter,
                                const struct stance *hasty, const char *verb)
{
    fprintf(text,
            "\nMismatched collectives on %s: a call of MPI_Win_fence is missing on rank %d, or one too many on "
            "rank %d.\nRank %d %s the window, having made fewer fences.",
            awaited->comm, hasty->rank, waiter->rank, hasty->rank, verb);
}

bool mismatch_print_pair(FILE *text, const struct stance *waiter, const struct awaited *awaited,
                         const struct stance *other)
{
    if (!awaited->is_collective) return false;

    const struct awaited *others = collective_on(other, awaited->lineage);
    bool both_block = others && is_blocking(waiter) && is_blocking(other);
    bool fences = !strcmp(waiter->call, "MPI_Win_fence"), frees = !strcmp(waiter->call, "MPI_Win_free");
    if ((fences || frees) && awaited->is_of_window && !(other->windows & window_bit(awaited->lineage))) {
        print_missing_fence(text, awaited, waiter, other, "has freed");
    } else if (both_block && fences && !strcmp(other->call, "MPI_Win_free")) {
        print_missing_fence(text, awaited, waiter, other, "is freeing");
    } else if (both_block && frees && !strcmp(other->call, "MPI_Win_fence")) {
        print_missing_fence(text, awaited, other, waiter, "is freeing");
    } else if (other->state == STANCE_LEFT || (both_block && (int32_t)(others->turn - awaited->turn) > 0)) {
        print_calls(text, awaited, waiter, "has gone on to", other);
        fputs(" without a call that matches it." CURE, text);
    } else if (both_block && others->turn == awaited->turn && !make_same_call(waiter, other)) {
        print_calls(text, awaited, waiter, "is in", other);
        fputs("." CURE, text);
    } else {
        return false;
    }
    return true;
}

void mismatch_print_cycle(FILE *text, const struct link *links, int length)
{
    const struct link *first = links, *odd = links;

    for (const struct link *link = links; link < links + length; link++) {
        if (!link->awaited->is_collective) return;
        if (link->awaited->lineage != first->awaited->lineage ||
            (odd == first && !make_same_call(first->stance, link->stance)))
            odd = link;
    }
    if (odd->awaited->lineage != first->awaited->lineage) {
        fputs("\nMismatched collectives: ", text);
        print_call(text, "is in", first->stance);
        fprintf(text, " on %s, but ", first->awaited->comm);
        print_call(text, "is in", odd->stance);
        fprintf(text, " on %s.\nAll ranks must call the collectives of different communicators in the same order.",
                odd->awaited->comm);
    } else if (odd != first) {
        print_calls(text, first->awaited, first->stance, "is in", odd->stance);
        fputs("." CURE, text);
        if (is_blocking(first->stance) != is_blocking(odd->stance))
            fputs(" A nonblocking one does not match a blocking one.", text);
    } else {
        fprintf(text, "\nMismatched collectives on %s: the ranks in %s disagree on %s.\nWEFT_CHECK=1 says how.",
                first->awaited->comm, first->stance->call,
                is_blocking(first->stance) ? "its root or its counts" : "the call, its root or its counts");
    }
}
