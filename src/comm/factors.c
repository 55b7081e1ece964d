/* MPI_Dims_create's search: every falling sequence of divisors, cut short wherever it cannot beat the best so far. */
#include "comm/topologies.h"

#include <limits.h>
#include <string.h>

enum { MOST_DIVISORS = 1600, MOST_FACTORS = 31 }; /* an int has at most 30 prime factors, and then comes a 1 */

struct search {
    int divisors[MOST_DIVISORS], divisor_count; /* in rising order */
    int count, trial[MOST_FACTORS], best[MOST_FACTORS], best_gap;
};

static void list_divisors(struct search *search, int number)
{
    for (int divisor = 1; divisor <= number / divisor; divisor++)
        if (number % divisor == 0) search->divisors[search->divisor_count++] = divisor;
    for (int i = search->divisor_count - 1; i >= 0; i--)
        if (number / search->divisors[i] != search->divisors[i])
            search->divisors[search->divisor_count++] = number / search->divisors[i];
}

/* Stops early at a value above INT_MAX. */
static int64_t power(int64_t base, int exponent)
{
    int64_t result = 1;

    while (exponent-- && result <= INT_MAX) result *= base;
    return result;
}

static void consider_trial(struct search *search)
{
    int last = search->count - 1, gap = search->trial[0] - search->trial[last];

    while (last && search->trial[last] == search->best[last]) last--;
    if (gap > search->best_gap || (gap == search->best_gap && search->trial[last] < search->best[last])) return;
    memcpy(search->best, search->trial, sizeof search->best);
    search->best_gap = gap;
}

static void extend(struct search *search, int position, int rest)
{
    int left = search->count - position;

    if (!left) {
        consider_trial(search);
        return;
    }
    for (int i = 0; i < search->divisor_count; i++) {
        int factor = search->divisors[i];
        if (position && factor > search->trial[position - 1]) break;
        if (rest % factor || power(factor, left) < rest) continue;
        search->trial[position] = factor;

        int64_t least_that_wins = MAX((int64_t)search->trial[0] - search->best_gap, 1);
        if (power(least_that_wins, left - 1) > rest / factor) break;
        extend(search, position + 1, rest / factor);
    }
}

void balanced_factors(int number, int count, int *factors)
{
    struct search search = {.count = MIN(count, MOST_FACTORS), .best_gap = INT_MAX};

    if (!count) return;
    list_divisors(&search, number);
    extend(&search, 0, number);
    for (int i = 0; i < count; i++) factors[i] = i < MOST_FACTORS ? search.best[i] : 1;
}
