/* The memory that a collective reads and writes on this rank. */
#include "diagnose/checks/check.h"
#include "object/topology.h"

/* Of an array of blocks with gaps, only the first few and the last are looked up. */
enum { MOST_EXAMINED = 32 };

struct side {
    struct call *call;
    const char *argument;
    bool is_written;
    int examined;
};

static void add(struct side *side, const struct buffer *data, bool is_last)
{
    if (!data->type || !buffer_size(data)) return;
    if ((side->examined++ >= MOST_EXAMINED && !is_last) ||
        buffers_check(side->call, side->argument, data, side->is_written))
        parts_add(&side->call->checks.parts, data, side->is_written);
}

/* Blocks that follow one another are taken as one. `ranks` may be NULL. */
static void add_blocks(struct side side, const struct blocks *blocks, int count, const int *ranks)
{
    bool is_typed = blocks->spread && blocks->spread->types;
    struct buffer joined = {0};

    if (!blocks->first.type || blocks_are_in_place(blocks)) return;
    for (int i = 0; i < count; i++) {
        if ((ranks && ranks[i] == MPI_PROC_NULL) || !blocks_count(blocks, i)) continue;

        struct buffer block = blocks_at(blocks, i);
        if (joined.type && !is_typed && block.address == buffer_slice(&joined, joined.count, 0).address) {
            joined.count += block.count;
        } else {
            add(&side, &joined, false);
            joined = block;
        }
    }
    add(&side, &joined, true);
}

/* In place, the input is also where the result goes, and may be the longer. */
static void add_operands(struct side send, struct side receive, const struct collective *collective)
{
    struct buffer input = collective->send.first, result = collective->receive.first;

    if (collective->kind == COLL_REDUCE_SCATTER) input.count = blocks_total(&collective->send, collective->comm->size);
    if (input.type && result.type && input.address == result.address) {
        add(&receive, &input, true);
    } else {
        add(&send, &input, true);
        add(&receive, &result, true);
    }
}

void collective_buffers_check(struct call *call, const struct collective *collective)
{
    const struct comm *comm = collective->comm;
    struct side send = {call, "sendbuf", false, 0}, receive = {call, "recvbuf", true, 0};
    enum collective_kind kind = collective->kind;

    call->checks.is_collective = true;
    if (collective->op) {
        add_operands(send, receive, collective);
    } else if (kind == COLL_BCAST) {
        bool is_root = collective->root == (comm_is_inter(comm) ? MPI_ROOT : comm->rank);
        add(&(struct side){call, "buffer", !is_root, 0}, &collective->receive.first, true);
    } else if (kind >= COLL_NEIGHBOR_ALLGATHER) {
        const struct neighbours *in = &comm->topology->in, *out = &comm->topology->out;
        bool is_for_each = kind == COLL_NEIGHBOR_ALLTOALL;
        add_blocks(send, &collective->send, is_for_each ? out->count : 1, is_for_each ? out->ranks : NULL);
        add_blocks(receive, &collective->receive, in->count, in->ranks);
    } else {
        bool scatters = kind == COLL_SCATTER || kind == COLL_SCATTERV;
        add_blocks(send, &collective->send, scatters || kind == COLL_ALLTOALL ? comm->remote_size : 1, NULL);
        add_blocks(receive, &collective->receive, scatters ? 1 : comm->remote_size, NULL);
    }
    if (collective->form == FORM_BLOCKING) handles_check_receive(call);
}
