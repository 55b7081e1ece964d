#include "shm/outbox.h"

#include "base/copy.h"

static bool is_unread(const struct loan *loan)
{
    return loan->cell - loan->to->cells_read < loan->to->cells - loan->to->cells_read;
}

static bool is_returned(const struct loan *loan)
{
    if (!loan->to || !is_unread(loan)) return true;
    ring_look_at_reader(loan->to);
    return !is_unread(loan);
}

/* The short round is given up while another reader holds its start. */
static uint32_t next_start(const struct outbox *outbox, const struct ring_end *to, uint32_t count)
{
    uint32_t end = outbox->next_block + count;

    if (end > OUTBOX_BLOCKS) return 0;
    if (end > OUTBOX_SHORT_ROUND && copy_looks_ahead() && (outbox->loans->to == to || is_returned(outbox->loans)))
        return 0;
    return outbox->next_block;
}

bool outbox_lend(struct outbox *outbox, struct ring_end *to, uint32_t length, uint32_t *offset)
{
    uint32_t count = (length + OUTBOX_BLOCK - 1) / OUTBOX_BLOCK;
    uint32_t first = next_start(outbox, to, count);

    if (count > OUTBOX_BLOCKS) return false;
    for (uint32_t block = first; block < first + count; block++) {
        if (is_returned(&outbox->loans[block])) continue;

        /* A reader that is busy elsewhere must not stop the packets to the others. */
        if (outbox->loans[block].to != to) outbox->next_block = block + count;
        return false;
    }
    for (uint32_t block = first; block < first + count; block++) outbox->loans[block] = (struct loan){to, to->cells};
    outbox->next_block = first + count;
    *offset = first * OUTBOX_BLOCK;
    return true;
}
