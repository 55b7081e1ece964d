/* Holds the locks of a node against a model, in which claims come and go in an order drawn from a seed. */
#include "rma/claim.h"
#include "support/unit.h"

#include <string.h>

enum { SEATS = 2, CLAIMANTS = 8 };

static struct {
    struct lobby lobby;
    char boards[SEATS][sizeof(struct board)];
} shared;

static const struct segment segment = {&shared.lobby, .board_bytes = sizeof(struct board), .seats = SEATS};

struct claimant {
    enum { IDLE, WAITING, HOLDING } state;
    struct claim claim;
    int since;
};

static struct claimant claimants[CLAIMANTS];

static void begin_from(uint32_t count)
{
    memset(&shared, 0, sizeof shared);
    memset(claimants, 0, sizeof claimants);
    shared.lobby.lock.line = (struct line){count, count};
    for (int seat = 0; seat < SEATS; seat++) board_at(&segment, seat)->lock.line = (struct line){count, count};
}

static bool conflict(const struct claim *a, const struct claim *b)
{
    return (a->exclusive || b->exclusive) && (!a->board || !b->board || a->board == b->board);
}

static bool holder_is_in_the_way(const struct claim *claim)
{
    for (int i = 0; i < CLAIMANTS; i++)
        if (claimants[i].state == HOLDING && conflict(&claimants[i].claim, claim)) return true;
    return false;
}

static bool has_earlier_at_board(const struct claimant *claimant)
{
    for (const struct claimant *other = claimants; other < claimants + CLAIMANTS; other++)
        if (other->state == WAITING && other->since < claimant->since && other->claim.board == claimant->claim.board)
            return true;
    return false;
}

static void try_claim(struct claimant *claimant)
{
    bool blocked = holder_is_in_the_way(&claimant->claim);
    bool would_be_woken = turn_has_come(&segment, claim_turn(&segment, &claimant->claim));

    if (claim_try(&segment, &claimant->claim)) claimant->state = HOLDING;
    CU_ASSERT(would_be_woken || claimant->state == WAITING);
    CU_ASSERT(!blocked || claimant->state == WAITING);
    if (claimant->claim.insists && !claimant->claim.exclusive) CU_ASSERT(blocked || claimant->state == HOLDING);
}

static void release(struct claimant *claimant)
{
    claim_release(&segment, claimant->claim.board, claimant->claim.exclusive);
    claimant->state = IDLE;
}

static void play(uint32_t count, bool on_one_board)
{
    uint64_t seed = count;

    begin_from(count);
    for (int step = 1; step < 20000; step++) {
        struct claimant *claimant = &claimants[random_below(&seed, CLAIMANTS)];
        int seat = on_one_board ? 0 : random_below(&seed, SEATS + 1);

        if (claimant->state == HOLDING) {
            release(claimant);
            continue;
        }
        if (claimant->state == IDLE) {
            *claimant = (struct claimant){WAITING, {.board = seat < SEATS ? board_at(&segment, seat) : NULL}, step};
            claimant->claim.exclusive = seat < SEATS && random_below(&seed, 3) == 0;
        }
        if (!on_one_board && random_below(&seed, 10) == 0) claimant->claim.insists = true;

        bool is_due = !has_earlier_at_board(claimant) && !holder_is_in_the_way(&claimant->claim);
        try_claim(claimant);
        if (on_one_board) CU_ASSERT_EQUAL(claimant->state == HOLDING, is_due);
    }

    /* Without anybody insisting, all that wait get their turn. */
    for (int round = 0; round < 4 * CLAIMANTS; round++) {
        for (struct claimant *claimant = claimants; claimant < claimants + CLAIMANTS; claimant++) {
            claimant->claim.insists = false;
            if (claimant->state == WAITING) try_claim(claimant);
            if (claimant->state == HOLDING) release(claimant);
        }
    }
    for (int i = 0; i < CLAIMANTS; i++) CU_ASSERT_EQUAL(claimants[i].state, IDLE);
}

static void patient_claims_are_served_in_order_and_readers_together(void)
{
    play(0, true);
    play(UINT32_MAX - 20, true);
}

static void only_a_holder_keeps_out_a_claim_that_insists(void)
{
    for (uint32_t count = UINT32_MAX - 20; count; count++) play(count, false);
}

static void of_writers_in_line_only_the_next_has_its_turn(void)
{
    struct board *board = board_at(&segment, 1);
    struct claim claims[CLAIMANTS];

    begin_from(UINT32_MAX - 3);
    for (int i = 0; i < CLAIMANTS; i++) {
        claims[i] = (struct claim){.board = board, .exclusive = true};
        CU_ASSERT_EQUAL(claim_try(&segment, &claims[i]), i == 0);
    }
    for (int next = 1; next < CLAIMANTS; next++) {
        CU_ASSERT(claim_release(&segment, board, true));
        for (int i = next; i < CLAIMANTS; i++)
            CU_ASSERT_EQUAL(turn_has_come(&segment, claim_turn(&segment, &claims[i])), i == next);
        CU_ASSERT(claim_try(&segment, &claims[next]));
    }
}

UNIT_TESTS(UNIT(patient_claims_are_served_in_order_and_readers_together),
           UNIT(only_a_holder_keeps_out_a_claim_that_insists), UNIT(of_writers_in_line_only_the_next_has_its_turn))
