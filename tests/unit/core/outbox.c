#include "shm/outbox.h"

#include "support/unit.h"

enum { READERS = 3, STALLED = 0, STEPS = 200000, LONGEST = 8 * OUTBOX_BLOCK };

static struct outbox outbox;
static struct borrower writers[READERS];

/* The model: which blocks each unread packet has. */
static bool is_lent[MOST_OUTBOX_BLOCKS];
static struct span {
    uint32_t first, end;
} spans[READERS][MOST_CELLS];

static bool write_one(int reader, uint32_t length)
{
    struct ring_end *writer = &writers[reader].end;
    uint32_t offset;

    if (!ring_reserve(writer, 0) || !outbox_lend(&outbox, &writers[reader], length, &offset)) return false;

    struct span span = {offset / OUTBOX_BLOCK, (offset + length - 1) / OUTBOX_BLOCK + 1};
    CU_ASSERT_FATAL(span.end <= MOST_OUTBOX_BLOCKS);
    for (uint32_t block = span.first; block < span.end; block++) {
        CU_ASSERT_FATAL(!is_lent[block]);
        is_lent[block] = true;
    }
    spans[reader][writer->cells % MOST_CELLS] = span;
    ring_commit(writer, (struct packet_head){0}, 0, 0);
    return true;
}

static void read_one(int reader)
{
    struct ring *ring = writers[reader].end.ring;

    if (ring->cells_read == writers[reader].end.cells) return;

    struct span span = spans[reader][ring->cells_read++ % MOST_CELLS];
    for (uint32_t block = span.first; block < span.end; block++) is_lent[block] = false;
}

static void start(uint32_t share)
{
    static _Alignas(struct ring) char memory[READERS][32 << 10];

    memset(is_lent, 0, sizeof is_lent);
    outbox = (struct outbox){MOST_OUTBOX_BLOCKS, .share = share};
    for (int reader = 0; reader < READERS; reader++) {
        struct ring_end end = ring_end_of((struct ring *)memory[reader], MOST_CELLS * CIRCLE_BYTES_PER_CELL);
        end.ring->cells_read = end.cells_read = end.cells = -1000U;
        writers[reader] = (struct borrower){.end = end};
    }
}

static void a_reader_that_computes_gets_only_its_share(void)
{
    enum { SHARE = 2 * OUTBOX_SHORT_ROUND / 3 }; /* on some processors, the short round would stop it first */
    int lent = 0;

    start(SHARE);
    while (write_one(STALLED, LONGEST)) lent += LONGEST / OUTBOX_BLOCK;
    CU_ASSERT_EQUAL(lent, SHARE);
    CU_ASSERT(write_one(1, LONGEST));
    read_one(STALLED);
    CU_ASSERT(write_one(STALLED, LONGEST));
}

static void unread_blocks_are_never_lent_and_never_stop_the_others(void)
{
    uint64_t state = 1;
    int tried = 0, lent = 0;

    start(MOST_OUTBOX_BLOCKS);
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
    CU_ASSERT(!write_one(1, MOST_OUTBOX_BLOCKS * OUTBOX_BLOCK + 1));
}

UNIT_TESTS(UNIT(unread_blocks_are_never_lent_and_never_stop_the_others),
           UNIT(a_reader_that_computes_gets_only_its_share))
