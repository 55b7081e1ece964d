#include "io/plan.h"
#include "support/unit.h"

#include <string.h>

enum { SPAN = 700, ORIGIN = 1000 };

static void draw_plan(uint64_t *state, struct plan *plan, bool covered[SPAN])
{
    int longest = 1 + random_below(state, random_below(state, 2) ? 3 : 200);

    plan_reset(plan);
    for (int at = random_below(state, 70); at + longest <= SPAN; at += random_below(state, longest + 1)) {
        int length = 1 + random_below(state, longest);

        plan_add(plan, ORIGIN + at, length);
        memset(covered + at, true, length);
        at += length;
    }
}

static void unions_match_an_array_of_flags(void)
{
    struct plan plan = {0};
    uint64_t state = 1;

    for (int trial = 0; trial < 500; trial++) {
        uint64_t map[SPAN / 64 + 1] = {0};
        bool covered[SPAN] = {false};
        char ones[SPAN], image[SPAN] = {0};

        for (int i = 0; i <= trial % 3; i++) {
            draw_plan(&state, &plan, covered);
            CU_ASSERT(plan_is_sound(&plan) && outline_is_sound(&plan.outline, ORIGIN, ORIGIN + SPAN));
            plan_mark(&plan, map, ORIGIN);
        }
        plan_from_marks(&plan, map, ORIGIN, SPAN);
        plan_scatter(&plan, image + (plan.outline.footprint.start - ORIGIN), memset(ones, 1, SPAN));
        CU_ASSERT(!memcmp(image, covered, SPAN));
    }
    plan_clear(&plan);
}

static void regular_runs_take_one_stripe(void)
{
    struct plan plan = {0};
    char packed[4] = "";

    for (int i = 0; i < 1000; i++) plan_add(&plan, ((MPI_Offset)1 << 40) + 3 * i, 2);
    CU_ASSERT_EQUAL(plan.outline.stripe_count, 1);
    CU_ASSERT_EQUAL(plan_gather(&plan, "ab-c", 4, packed), 3);
    CU_ASSERT_STRING_EQUAL(packed, "abc");
    plan_clear(&plan);
}

static void broken_plans_are_found(void)
{
    struct stripe broken[] = {{0, 2, 0, 4}, {0, 2, 4, 4}, {1, 2, 3, 4}, {0, 6, 3, 2}, {0, 2, UINT32_MAX, UINT32_MAX}};
    struct plan plan = {{{100, 110, 6, 3}, 1}, &(struct stripe){0, 2, 3, 4}, 1};

    CU_ASSERT(plan_is_sound(&plan) && outline_is_sound(&plan.outline, 100, 110));
    CU_ASSERT(!outline_is_sound(&plan.outline, 101, 200) && !outline_is_sound(&plan.outline, 0, 109));
    for (plan.stripes = broken; plan.stripes < broken + sizeof broken / sizeof *broken; plan.stripes++)
        CU_ASSERT(!plan_is_sound(&plan));
    plan.outline.stripe_count = 7;
    CU_ASSERT(!outline_is_sound(&plan.outline, 100, 110));
}

UNIT_TESTS(UNIT(unions_match_an_array_of_flags), UNIT(regular_runs_take_one_stripe), UNIT(broken_plans_are_found))
