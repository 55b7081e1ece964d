#include "comm/topologies.h"
#include "support/unit.h"

#include <limits.h>

static int least_gap(int rest, int count, int lowest, int highest)
{
    int best = INT_MAX;

    if (!count) return rest == 1 ? highest - lowest : INT_MAX;
    for (int factor = 1; factor <= MIN(rest, lowest); factor++) {
        int gap = rest % factor ? INT_MAX : least_gap(rest / factor, count - 1, factor, MAX(highest, factor));
        best = MIN(best, gap);
    }
    return best;
}

static int gap_of(int number, int count)
{
    int factors[64];
    int64_t product = 1;

    balanced_factors(number, count, factors);
    for (int i = 0; i < count; i++) {
        CU_ASSERT(i == 0 || factors[i] <= factors[i - 1]);
        product *= factors[i];
    }
    CU_ASSERT_EQUAL(product, number);
    return factors[0] - factors[count - 1];
}

static void no_factoring_is_more_even(void)
{
    for (int number = 1; number <= 1500; number++)
        for (int count = 1; count <= 5; count++)
            CU_ASSERT_EQUAL(gap_of(number, count), least_gap(number, count, INT_MAX, 0));
}

static void the_hardest_numbers_are_factored(void)
{
    const int most_divisors = 2095133040;

    for (int count = 1; count <= 64; count++) gap_of(most_divisors, count);
    CU_ASSERT_EQUAL(gap_of(most_divisors, 64), 18);
    CU_ASSERT_EQUAL(gap_of(INT_MAX, 3), INT_MAX - 1);
    CU_ASSERT_EQUAL(gap_of(1 << 30, 30), 0);
}

UNIT_TESTS(UNIT(no_factoring_is_more_even), UNIT(the_hardest_numbers_are_factored))
