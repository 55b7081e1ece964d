/* Where a process puts its long payloads for all the others on its node.
 *
 * Writing a cache line that another core still holds is several times slower than writing one that it has dropped. So
 * payloads go round more memory than a core's own cache, which would be too much to give every ring. */
#pragma once

#include "shm/ring.h"

/* Payloads start on a page each, since a reader's prefetching stops at its end. */
enum { OUTBOX_BLOCK = 4096, MOST_OUTBOX_BLOCKS = 512 };

/* A copy that asks for its lines early hides that wait, and gains more from blocks that stay in the cache. */
enum { OUTBOX_SHORT_ROUND = 96 };

/* The writing end of a ring, whose packets borrow blocks. */
struct borrower {
    struct ring_end end;
    uint32_t blocks; /* no fewer than it has */
};

/* The owner's private record. Start all but the first two as zero. */
struct outbox {
    uint32_t blocks;
    uint32_t share; /* the most that one ring may have, so that a reader that computes leaves some to the others */
    uint32_t next_block;
    struct loan {
        struct borrower *to;
        uint32_t cell; /* the block is free again when this packet has been read */
    } loans[MOST_OUTBOX_BLOCKS];
};

/* Lends room to the next packet of a ring. False, at once, when the next blocks are not read yet. */
bool outbox_lend(struct outbox *outbox, struct borrower *to, uint32_t length, uint32_t *offset);

/* The blocks whose packets the ring's reader has not read. */
uint32_t outbox_count_unread(struct outbox *outbox, struct borrower *to);

/* Takes back the blocks of a ring that is about to go. */
void outbox_forget(struct outbox *outbox, const struct borrower *to);
