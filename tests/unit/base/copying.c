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

UNIT_TESTS(UNIT(a_copy_of_any_length_and_alignment_equals_memcpy))
