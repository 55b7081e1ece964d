/* Where a process puts its long payloads for all the others on its node.
 *
 * Writing a cache line that another core still holds is several times slower than writing one that it has dropped. So
 * payloads go round more memory than a core's own cache, which would be too much to give every ring. */
#pragma once

#include "shm/ring.h"

/* Payloads start on a page each, since a reader's prefetching stops at its end. */
enum { OUTBOX_BLOCK = 4096, OUTBOX_BLOCKS = 512, OUTBOX_BYTES = OUTBOX_BLOCKS * OUTBOX_BLOCK };

/* A copy that asks for its lines early hides that wait, and gains more from blocks that stay in the cache. */
enum { OUTBOX_SHORT_ROUND = 96 };

/* The owner's private record. Start it as zero. */
struct outbox {
    uint32_t next_block;
    struct loan {
        struct ring_end *to;
        uint32_t cell; /* the block is free again when this packet has been read */
    } loans[OUTBOX_BLOCKS];
};

/* Lends room to the next packet of a ring. False, at once, when the next blocks are not read yet. */
bool outbox_lend(struct outbox *outbox, struct ring_end *to, uint32_t length, uint32_t *offset);
