#include "shm/outbox.h"

#include "base/copy.h"

static bool is_unread(const struct loan *loan)
{
    const struct ring_end *end = &loan->to->end;

    return loan->cell - end->cells_read < end->cells - end->cells_read;
}

static bool is_returned(const struct loan *loan)
{
    if (!loan->to || !is_unread(loan)) return true;
    ring_look_at_reader(&loan->to->end);
    return !is_unread(loan);
}

/* The short round is given up while another reader holds its start. */
static uint32_t next_start(const struct outbox *outbox, const struct borrower *to, uint32_t count)
{
    uint32_t end = outbox->next_block + count;

    if (end > outbox->blocks) return 0;
    if (end > OUTBOX_SHORT_ROUND && copy_looks_ahead() && (outbox->loans->to == to || is_returned(outbox->loans)))
        return 0;
    return outbox->next_block;
}

uint32_t outbox_count_unread(struct outbox *outbox, struct borrower *to)
{
    ring_look_at_reader(&to->end);
    to->blocks = 0;
    for (uint32_t block = 0; block < outbox->blocks; block++)
        to->blocks += outbox->loans[block].to == to && is_unread(&outbox->loans[block]);
    return to->blocks;
}

static bool is_within_share(struct outbox *outbox, struct borrower *to, uint32_t count)
{
    return outbox->share == outbox->blocks || to->blocks + count <= outbox->share ||
           outbox_count_unread(outbox, to) + count <= outbox->share;
}

static uint32_t end_of_run(const struct outbox *outbox, uint32_t block)
{
    const struct borrower *holder = outbox->loans[block].to;

    while (block < outbox->blocks && outbox->loans[block].to == holder && is_unread(&outbox->loans[block])) block++;
    return block;
}

bool outbox_lend(struct outbox *outbox, struct borrower *to, uint32_t length, uint32_t *offset)
{
    uint32_t count = (length + OUTBOX_BLOCK - 1) / OUTBOX_BLOCK;
    uint32_t first = next_start(outbox, to, count);

    if (count > outbox->share || !is_within_share(outbox, to, count)) return false;
    for (uint32_t block = first; block < first + count; block++) {
        if (is_returned(&outbox->loans[block])) continue;

        /* A reader that is busy elsewhere must not stop the packets to the others. */
        if (outbox->loans[block].to != to) outbox->next_block = end_of_run(outbox, block);
        return false;
    }
    for (uint32_t block = first; block < first + count; block++)
        outbox->loans[block] = (struct loan){to, to->end.cells};
    to->blocks += count;
    outbox->next_block = first + count;
    *offset = first * OUTBOX_BLOCK;
    return true;
}

void outbox_forget(struct outbox *outbox, const struct borrower *to)
{
    for (uint32_t block = 0; block < outbox->blocks; block++)
        if (outbox->loans[block].to == to) outbox->loans[block].to = NULL;
}
