#include "shm/outbox.h"

#include "support/unit.h"

enum { READERS = 3, STALLED = 0, STEPS = 200000, LONGEST = 8 * OUTBOX_BLOCK };

static struct outbox outbox;
static struct ring rings[READERS];
static struct ring_end writers[READERS];

/* The model: which blocks each unread packet has. */
static bool is_lent[OUTBOX_BLOCKS];
static struct span {
    uint32_t first, end;
} spans[READERS][RING_CELLS];

static bool write_one(int reader, uint32_t length)
{
    struct ring_end *writer = &writers[reader];
    uint32_t offset;

    if (!ring_reserve(writer, 0) || !outbox_lend(&outbox, writer, length, &offset)) return false;

    struct span span = {offset / OUTBOX_BLOCK, (offset + length - 1) / OUTBOX_BLOCK + 1};
    CU_ASSERT_FATAL(span.end <= OUTBOX_BLOCKS);
    for (uint32_t block = span.first; block < span.end; block++) {
        CU_ASSERT_FATAL(!is_lent[block]);
        is_lent[block] = true;
    }
    spans[reader][writer->cells % RING_CELLS] = span;
    ring_commit(writer, (struct packet_head){0}, 0, 0);
    return true;
}

static void read_one(int reader)
{
    if (rings[reader].cells_read == writers[reader].cells) return;

    struct span span = spans[reader][rings[reader].cells_read++ % RING_CELLS];
    for (uint32_t block = span.first; block < span.end; block++) is_lent[block] = false;
}

static void unread_blocks_are_never_lent_and_never_stop_the_others(void)
{
    uint64_t state = 1;
    int tried = 0, lent = 0;

    for (int reader = 0; reader < READERS; reader++) {
        writers[reader] = (struct ring_end){&rings[reader], .cells = -1000U, .cells_read = -1000U};
        rings[reader].cells_read = -1000U;
    }
    for (int packet = 0; packet < 10; packet++) CU_ASSERT(write_one(STALLED, LONGEST));
    for (int step = 0; step < STEPS; step++) {
        int reader = 1 + random_below(&state, READERS - 1);

        if (random_below(&state, 5) < 3) {
            read_one(reader);
        } else {
            tried++;
            lent += write_one(reader, 1 + random_below(&state, LONGEST));
        }
    }
    CU_ASSERT(lent > tried * 3 / 4);
    CU_ASSERT(!write_one(1, OUTBOX_BYTES + 1));
}

UNIT_TESTS(UNIT(unread_blocks_are_never_lent_and_never_stop_the_others))
