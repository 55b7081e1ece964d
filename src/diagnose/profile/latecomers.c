#include "diagnose/profile/latecomers.h"

#include "base/memory.h"

#include <string.h>

enum { LONGEST_TRAIL = 64, SMALLEST_SHARE = 8 /* as a divisor */ };

/* Each round, rank 0 asks one rank about each site. None is asked in the last. */
struct questions {
    int count;
    struct question {
        int rank;
        struct subject site;
    } items[MOST_TRAILS];
};

struct answer {
    int is_given, awaited; /* the rank for which it has waited longest there */
    int64_t waited, waited_for_it, outside;
};

static struct answer answer_about(const struct subject *site, int64_t outside)
{
    struct answer answer = {true, NO_PROCESS, .outside = outside};
    struct map waits = {0};

    for_each_sheet(sheet)
        for_each_row(row, sheet) {
            if (!subject_has_row(site, row)) continue;
            answer.waited += row->waited;
            for_each_mapping(wait, &row->waits) map_enter(&waits, wait->key)->number += wait->number;
        }
    for_each_mapping(wait, &waits) {
        if (wait->number <= answer.waited_for_it) continue;
        answer.waited_for_it = wait->number;
        answer.awaited = (int)wait->key - 1;
    }
    free(waits.slots);
    return answer;
}

static size_t merge_answers(void *own, const void *other, size_t length)
{
    struct answer *answers = own;
    const struct answer *others = other;

    for (size_t i = 0; i < length / sizeof *others; i++)
        if (others[i].is_given) answers[i] = others[i];
    return MOST_TRAILS * sizeof *answers;
}

/* Returns the next rank to ask, or NO_PROCESS. */
static int follow(struct trail *trail, const struct answer *answer, int asked[LONGEST_TRAIL], int round)
{
    if (!answer->is_given) return NO_PROCESS;
    trail->last = asked[round];
    trail->outside_of_last = answer->outside;
    if (!round) trail->first_awaited = answer->awaited;
    if (round && answer->waited < trail->line->waited.most / 2)
        trail->end = TRAIL_FOUND;
    else if (answer->awaited < 0 || answer->waited_for_it < answer->waited / SMALLEST_SHARE)
        trail->end = TRAIL_SCATTERED;
    for (int i = 0; i <= round && !trail->end; i++)
        if (asked[i] == answer->awaited) trail->end = TRAIL_CIRCULAR;
    return trail->end || round + 1 == LONGEST_TRAIL ? NO_PROCESS : (asked[round + 1] = answer->awaited);
}

static void begin_trails(const struct summary *summary, struct trails *trails, struct questions *questions)
{
    int count;
    const struct line **lines = summary_rank_lines(summary, true, offsetof(struct line, waited), &count);

    for (int i = 0; i < MIN(count, MOST_TRAILS) && lines[i]->waited.sum; i++) {
        trails->items[trails->count++] = (struct trail){lines[i], .first_awaited = NO_PROCESS};
        questions->items[questions->count++] = (struct question){lines[i]->waited.rank_of_most, lines[i]->subject};
    }
    free(lines);
}

void latecomers_find(const struct courier *courier, const struct summary *summary, int64_t own_outside,
                     struct trails *trails)
{
    struct questions questions = {0};
    int asked[MOST_TRAILS][LONGEST_TRAIL] = {0};

    trails->count = 0;
    if (!courier->rank) begin_trails(summary, trails, &questions);
    for (int i = 0; i < trails->count; i++) asked[i][0] = questions.items[i].rank;
    for (int round = 0;; round++) {
        struct answer answers[MOST_TRAILS] = {0};

        courier_spread(courier, &questions, sizeof questions);
        if (questions.count <= 0) return;
        for (int i = 0; i < MIN(questions.count, MOST_TRAILS); i++) {
            struct question *question = &questions.items[i];
            END_TEXT(question->site.place.module);
            if (question->rank == courier->rank) answers[i] = answer_about(&question->site, own_outside);
        }
        courier_merge(courier, answers, sizeof answers, sizeof answers, merge_answers);

        questions.count = 0;
        for (int i = 0; i < trails->count; i++) {
            questions.items[i].rank = follow(&trails->items[i], &answers[i], asked[i], round);
            if (questions.items[i].rank != NO_PROCESS) questions.count = i + 1;
        }
    }
}
