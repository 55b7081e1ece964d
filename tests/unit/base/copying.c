#include "base/copy.h"
#include "support/unit.h"

enum { LONGEST = 2 * COPY_LOOKAHEAD + 3 * CACHE_LINE, ROOM = LONGEST + 2 * CACHE_LINE };

static void a_copy_of_any_length_and_alignment_equals_memcpy(void)
{
    static char from[ROOM], to[ROOM], expected[ROOM];
    uint64_t state = 1;

    for (int i = 0; i < ROOM; i++) from[i] = (char)(1 + random_below(&state, 255));
    for (size_t bytes = 0; bytes <= LONGEST; bytes++) {
        size_t source = random_below(&state, CACHE_LINE), place = random_below(&state, CACHE_LINE);

        memset(to, 0, ROOM);
        memset(expected, 0, ROOM);
        copy_bytes(to + place, from + source, bytes);
        memcpy(expected + place, from + source, bytes);
        CU_ASSERT_FATAL(!memcmp(to, expected, ROOM));
    }
}

/* The buffer is long enough for the pages of both trials. */
static void a_published_copy_equals_memcpy_whichever_stores_win(void)
{
    enum { BYTES = 130 * PUBLISHED_PAGE };
    static char from[BYTES], to[BYTES], expected[BYTES];
    uint64_t state = 1;

    for (int i = 0; i < BYTES; i++) from[i] = (char)random_below(&state, 256);
    for (int i = 0; i < 400; i++) {
        size_t bytes = random_below(&state, i % 4 ? 3 * PUBLISHED_PAGE : BYTES);
        size_t source = random_below(&state, BYTES - bytes), place = random_below(&state, BYTES - bytes);

        publish_contest.votes = i % 3 ? MOST_PUBLISH_VOTES : 0;
        publish_bytes(to + place, from + source, bytes, true);
        memcpy(expected + place, from + source, bytes);
        CU_ASSERT_FATAL(!memcmp(to, expected, BYTES));
    }
}

UNIT_TESTS(UNIT(a_copy_of_any_length_and_alignment_equals_memcpy),
           UNIT(a_published_copy_equals_memcpy_whichever_stores_win))
