#include "rma/board.h"
#include "support/unit.h"

enum { CLAIMS = 12 };

/* The model: a claim is served when no earlier one that it conflicts with is still there. */
static bool model_serves(const struct ticket *queue, int index)
{
    for (int i = 0; i < index; i++)
        if (queue[i].exclusive || queue[index].exclusive) return false;
    return true;
}

static void play_from(uint64_t count)
{
    struct ticket_lock lock = {count, count, 0};
    struct ticket queue[CLAIMS];
    uint64_t seed = count;
    int length = 0;

    for (int step = 0; step < 2000; step++) {
        int index = random_below(&seed, length + 1);

        if (index == length && length < CLAIMS) {
            queue[length++] = ticket_draw(&lock, random_below(&seed, 3) == 0);
        } else if (index < length && model_serves(queue, index)) {
            ticket_return(&lock, queue[index].exclusive);
            for (length--; index < length; index++) queue[index] = queue[index + 1];
        }
        for (int i = 0; i < length; i++) CU_ASSERT_EQUAL(ticket_is_served(&lock, queue[i]), model_serves(queue, i));
    }
}

static void claims_are_served_in_order_and_readers_together(void)
{
    play_from(0);
}

static void the_counts_may_wrap(void)
{
    play_from(UINT32_MAX - 20);
    play_from(UINT64_MAX - 20);
}

UNIT_TESTS(UNIT(claims_are_served_in_order_and_readers_together), UNIT(the_counts_may_wrap))
