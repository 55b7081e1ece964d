/* The matcher against a model: two plain arrays, searched from the oldest. */
#include "core/match.h"
#include "support/unit.h"

enum { STEPS = 6000 };

static struct message entries[STEPS];
static enum { GONE, POSTED, UNEXPECTED } places[STEPS];

static struct envelope random_envelope(uint64_t *state, int spread, bool wildcards)
{
    struct envelope envelope = {random_below(state, 2), random_below(state, 3), random_below(state, spread) * 64};

    if (wildcards && !random_below(state, 8)) envelope.source = MPI_ANY_SOURCE;
    if (wildcards && !random_below(state, 8)) envelope.tag = MPI_ANY_TAG;
    return envelope;
}

static struct message *model_take(int step, struct envelope envelope, bool is_receive)
{
    for (int i = 0; i < step; i++) {
        struct envelope other = entries[i].match.envelope;
        struct envelope pattern = is_receive ? envelope : other, actual = is_receive ? other : envelope;
        if (places[i] != (is_receive ? UNEXPECTED : POSTED) || pattern.context != actual.context) continue;
        if (pattern.source != MPI_ANY_SOURCE && pattern.source != actual.source) continue;
        if (pattern.tag != MPI_ANY_TAG && pattern.tag != actual.tag) continue;
        places[i] = GONE;
        return &entries[i];
    }
    places[step] = is_receive ? POSTED : UNEXPECTED;
    return NULL;
}

static bool step_agrees(struct matcher *matcher, uint64_t *state, int step, int spread)
{
    /* Long runs of one side make the tables grow. */
    bool is_receive = random_below(state, 10) < (step / 1000 % 2 ? 8 : 2);
    struct envelope envelope = entries[step].match.envelope = random_envelope(state, spread, is_receive);
    struct message *expected = model_take(step, envelope, is_receive);

    if (is_receive) {
        struct message *found = match_find_unexpected(matcher, envelope);
        found ? match_unhold(matcher, found) : match_post(matcher, &entries[step].match);
        return found == expected;
    }
    struct match_entry *found = match_take_posted(matcher, envelope);
    entries[step].process = step % 3;
    entries[step].number = (uint32_t)step * 1000003;
    if (!found) match_hold(matcher, &entries[step]);
    return found == (expected ? &expected->match : NULL);
}

static void matches_are_the_models(void)
{
    for (uint64_t seed = 1; seed <= 4; seed++) {
        struct matcher matcher;
        uint64_t state = seed;

        match_init(&matcher);
        memset(entries, 0, sizeof entries);
        memset(places, 0, sizeof places);
        for (int step = 0; step < STEPS; step++) {
            CU_ASSERT_FATAL(step_agrees(&matcher, &state, step, 1 << 2 * seed));
            int cancelled = random_below(&state, step + 1);
            struct message *entry = &entries[cancelled];
            if (step % 16 == 0 && entry->number)
                CU_ASSERT_FATAL(match_find_numbered(&matcher, entry->process, entry->number) ==
                                (places[cancelled] == UNEXPECTED ? entry : NULL));
            if (places[cancelled] != POSTED || random_below(&state, 4)) continue;
            match_unpost(&matcher, &entries[cancelled].match);
            places[cancelled] = GONE;
        }
        for (int i = 0; i < STEPS; i++)
            if (places[i] == UNEXPECTED) match_unhold(&matcher, &entries[i]);
        CU_ASSERT_EQUAL(matcher.aliases.count, 0);
        match_free(&matcher);
    }
}

UNIT_TESTS(UNIT(matches_are_the_models))
