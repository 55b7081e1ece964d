#include "base/memory.h"
#include "comm/pattern.h"
#include "support/unit.h"

#include <mpi.h>
#include <stdbool.h>

enum { MOST_RANKS = 6000 };

static struct choice choices[MOST_RANKS];
static uint64_t seed = 1;

/* As a reduction might: in any grouping and order. */
static struct pattern pattern_of(int begin, int end)
{
    if (end - begin == 1) return pattern_at(begin, choices[begin ? begin - 1 : 0], choices[begin]);

    int middle = begin + 1 + random_below(&seed, end - begin - 1), into = random_below(&seed, 2);
    struct pattern halves[] = {pattern_of(begin, middle), pattern_of(middle, end)};
    pattern_merge(&halves[!into], &halves[into]);
    return halves[into];
}

/* Says whether the split was found regular, and checks that some ranks then find their true parts. */
static bool is_regular(int size)
{
    static struct recruit recruits[MOST_RANKS];
    int irregular = 0;

    for (int trial = 0; trial < 4; trial++) {
        int rank = trial ? random_below(&seed, size) : 0, expected = 0, right = 0;
        int count = pattern_recruit(pattern_of(0, size), size, rank, choices[rank], recruits);

        irregular += count == IRREGULAR;
        for (int other = 0; count != IRREGULAR && other < size; other++) {
            if (choices[other].colour != choices[rank].colour) continue;
            right += recruits[expected].rank == other && recruits[expected].key == choices[other].key;
            expected++;
        }
        CU_ASSERT(count == IRREGULAR || (count == expected && right == expected));
    }
    CU_ASSERT(irregular == 0 || irregular == 4);
    return !irregular;
}

#define EXPECT_REGULAR(colour, key)                                                   \
    do {                                                                              \
        for (int r = 0; r < size; r++) choices[r] = (struct choice){(colour), (key)}; \
        CU_ASSERT(is_regular(size));                                                  \
    } while (0)

static void the_usual_splits_are_regular(void)
{
    for (int trial = 0; trial < 40; trial++) {
        int x = 2 + random_below(&seed, 16), y = 2 + random_below(&seed, 16), z = 2 + random_below(&seed, 16);
        int size = x * y * z, cut = random_below(&seed, size);

        EXPECT_REGULAR(0, -r);
        EXPECT_REGULAR(r, 0);
        EXPECT_REGULAR(r % x, r);
        EXPECT_REGULAR(r / x, r % x);
        EXPECT_REGULAR(r / x % y, r);
        EXPECT_REGULAR(r % x + x * (r / (x * y)), r / x % y);
        EXPECT_REGULAR(r < cut ? 0 : MPI_UNDEFINED, r);
        EXPECT_REGULAR(r == cut, 0);
        EXPECT_REGULAR(r % x ? MPI_UNDEFINED : 0, r);
        EXPECT_REGULAR(0, (r + cut) % size);
        EXPECT_REGULAR(r % 2, r % 2 ? INT32_MIN : INT32_MAX);
        size -= random_below(&seed, x);
        EXPECT_REGULAR(r % x, r / x);
        EXPECT_REGULAR(r / x, 0);
    }
}

/* Among few ranks and few values, many come near to having a pattern. */
static void no_split_is_mistaken(void)
{
    int regular = 0, trials = 20000;

    for (int trial = 0; trial < trials; trial++) {
        int size = 1 + random_below(&seed, 24), keys = 1 + random_below(&seed, 3);

        for (int rank = 0; rank < size; rank++)
            choices[rank] = (struct choice){random_below(&seed, 2), random_below(&seed, keys)};
        regular += is_regular(size);
    }
    CU_ASSERT(regular > trials / 10 && regular < trials * 9 / 10);
}

UNIT_TESTS(UNIT(the_usual_splits_are_regular), UNIT(no_split_is_mistaken))
