#include "coll/shared.h"

#include "coll/algorithm.h"
#include "coll/tree.h"

enum {
    LARGEST_ITEM = 64,         /* so that a cell has an item for every rank of any node */
    REDUNDANT_BYTES = 8 * KIB, /* of all operands together, up to which each rank combines them all itself */
    LEAST_BCAST_PIECE = 8 * KIB,
};

static int outcome(struct arena *arena)
{
    int err = arena->error;

    if (unlikely(err)) arena->error = MPI_SUCCESS;
    return err;
}

static COLD void note_mismatch(struct arena *arena, int rank, MPI_Count sent, MPI_Count expected)
{
    if (!arena->error) arena->error = refuse_size(team_member(arena->team, rank), sent, expected);
}

static ALWAYS_INLINE void await_agreeing(struct arena *arena, int rank, uint64_t turn, MPI_Count label)
{
    MPI_Count theirs = arena_await(arena, rank, turn);

    if (unlikely(theirs != label)) note_mismatch(arena, rank, theirs, label);
}

static ALWAYS_INLINE void await_all(struct arena *arena, uint64_t turn, MPI_Count label)
{
    for (int rank = 0; rank < arena->size; rank++)
        if (rank != arena->rank) await_agreeing(arena, rank, turn, label);
}

/* Ends a collective whose last turn had a post from every rank, which shows that they are done with earlier ones. */
static ALWAYS_INLINE int finish_together(struct arena *arena)
{
    arena->all_finished = arena->turn - 1;
    arena_finish(arena, arena->turn);
    return outcome(arena);
}

static int barrier(struct arena *arena)
{
    arena->turn++;
    arena_claim(arena, 0);
    arena_post(arena, 0);
    await_all(arena, arena->turn, 0);
    return finish_together(arena);
}

/* Small enough that the readers start early, and large enough that the turns cost little. */
static MPI_Count bcast_piece(MPI_Count total, MPI_Count offset)
{
    return MIN(total - offset, MIN(MAX(offset, LEAST_BCAST_PIECE), CELL_BYTES));
}

static void send_pieces(struct arena *arena, const struct buffer *data)
{
    MPI_Count total = buffer_size(data), offset = 0;

    do {
        MPI_Count piece = bcast_piece(total, offset);

        arena->turn++;
        buffer_pack(data, offset, arena_claim(arena, piece), piece);
        arena_post(arena, total);
        offset += piece;
    } while (offset < total);
    arena_finish(arena, arena->turn);
}

/* It follows the root's size, so that the ranks stay in step when theirs is wrong. */
static void receive_pieces(struct arena *arena, const struct buffer *data, int root)
{
    MPI_Count room = buffer_size(data), total, offset = 0;

    do {
        total = arena_await(arena, root, ++arena->turn);
        if (unlikely(arena->error)) return;

        MPI_Count piece = bcast_piece(total, offset);
        if (offset < room)
            buffer_unpack(data, offset, desk_post(&arena->desks[root], arena->turn, piece), MIN(piece, room - offset));
        arena_finish(arena, arena->turn);
        device_wake(arena->processes[root]);
        offset += piece;
    } while (offset < total);
    if (unlikely(total != room)) note_mismatch(arena, root, total, room);
}

int shared_bcast(struct arena *arena, const struct buffer *data, int root)
{
    if (arena->rank == root)
        send_pieces(arena, data);
    else
        receive_pieces(arena, data, root);
    return outcome(arena);
}

/* An allgather, where every rank reads the one block of each post, or an alltoall, where it reads its own. */
static int exchange(struct arena *arena, const struct blocks *send, const struct blocks *receive, bool is_alltoall)
{
    int rank = arena->rank;
    bool in_place = blocks_are_in_place(send);
    const struct blocks *source = in_place ? receive : send;
    struct buffer own = blocks_at(source, is_alltoall || in_place ? rank : 0), kept = blocks_at(receive, rank);
    MPI_Count bytes = buffer_size(&receive->first), stride = is_alltoall ? ROUND_UP(bytes, 8) : 0;
    size_t length = bytes + (arena->size - 1) * stride;

    if (unlikely(buffer_size(&own) != bytes)) note_mismatch(arena, rank, buffer_size(&own), bytes);

    MPI_Count sent = MIN(bytes, buffer_size(&own));
    uint64_t turn = ++arena->turn;
    char *post = arena_claim(arena, length);
    if (!is_alltoall) buffer_pack(&own, 0, post, sent);
    for (int to = 0; is_alltoall && to < arena->size; to++) {
        struct buffer block = blocks_at(source, to);

        if (to != rank) buffer_pack(&block, 0, post + to * stride, sent);
    }
    arena_post(arena, bytes);
    if (!in_place) buffer_copy(&kept, &own, sent);
    for (int from = 0; from < arena->size; from++) {
        if (from == rank) continue;

        struct buffer block = blocks_at(receive, from);
        await_agreeing(arena, from, turn, bytes);
        buffer_unpack(&block, 0, desk_post(&arena->desks[from], turn, length) + rank * stride, bytes);
    }
    return finish_together(arena);
}

/* The same stretch of every rank's operand. The others' are at one place on their desks. */
struct operands {
    const struct arena *arena;
    const struct op *op;
    struct datatype *type;
    MPI_Count count;
    size_t place;
    const char *own;
};

static const char *operand_of(const struct operands *operands, int rank)
{
    const struct arena *arena = operands->arena;

    return rank == arena->rank ? operands->own : (const char *)&arena->desks[rank] + operands->place;
}

/* Combines a subtree of tree.h into `out`. Each level below needs the room of one operand in `spare`. */
static const char *combine_subtree(const struct operands *operands, int begin, int end, char *out, char *spare)
{
    if (end - begin == 1) return operand_of(operands, begin);

    int middle = tree_split(tree_of(operands->arena->size), begin, end);
    const char *right = combine_subtree(operands, middle, end, out, spare);
    const char *left = combine_subtree(operands, begin, middle, spare, spare + operands->count * operands->type->size);
    op_combine(operands->op, left, right, out, operands->count, operands->type);
    return out;
}

static ALWAYS_INLINE void combine_all(const struct operands *operands, char *out)
{
    if (operands->arena->size == 2)
        op_combine(operands->op, operand_of(operands, 0), operand_of(operands, 1), out, operands->count,
                   operands->type);
    else
        combine_subtree(operands, 0, operands->arena->size, out, operands->arena->spare);
}

/* A reduction of which this rank wants `wanted` items from the `first`. */
struct reduction {
    const struct op *op;
    struct datatype *type;
    const char *input;
    char *result;
    MPI_Count count, first, wanted;
};

/* Posts the whole input, and returns where. */
static ALWAYS_INLINE char *post_input(struct arena *arena, const char *input, size_t bytes)
{
    arena->turn++;

    char *post = arena_claim(arena, bytes);
    if (bytes == sizeof(double))
        memcpy(post, input, sizeof(double));
    else if (bytes)
        memcpy(post, input, bytes);
    arena_post(arena, bytes);
    return post;
}

/* One turn: each rank that wants a result combines it for itself. */
static ALWAYS_INLINE int reduce_redundantly(struct arena *arena, const struct reduction *reduction)
{
    size_t item = reduction->type->size, bytes = reduction->count * item, skipped = reduction->first * item;
    const char *post = post_input(arena, reduction->input, bytes);
    const char *own = reduction->input == reduction->result ? post : reduction->input;
    struct operands operands = {
        arena, reduction->op, reduction->type, reduction->wanted, post + skipped - (char *)arena->own, own + skipped};

    await_all(arena, arena->turn, bytes);
    if (reduction->wanted) combine_all(&operands, reduction->result);
    return finish_together(arena);
}

/* A long vector goes through the arena in pieces, and each rank combines one share of each. */
struct pipeline {
    const struct reduction *reduction;
    MPI_Count share_items; /* the most in one share, whose place in a cell is fixed */
    MPI_Count pieces;
    int size;
};

struct share {
    MPI_Count first, count;
    size_t offset, bytes, place;
};

static struct share share_of(const struct pipeline *pipeline, MPI_Count piece, int rank)
{
    MPI_Count count = pipeline->reduction->count, item = pipeline->reduction->type->size;
    MPI_Count first = MIN((piece * pipeline->size + rank) * pipeline->share_items, count);
    MPI_Count length = MIN(pipeline->share_items, count - first);

    return (struct share){first, length, first * item, length * item, rank * pipeline->share_items * item};
}

static void post_operands(const struct arena *arena, const struct pipeline *pipeline, MPI_Count piece, char *cell)
{
    for (int rank = 0; rank < arena->size; rank++) {
        struct share share = share_of(pipeline, piece, rank);

        if (rank != arena->rank) memcpy(cell + share.place, pipeline->reduction->input + share.offset, share.bytes);
    }
}

static void combine_share(const struct arena *arena, const struct pipeline *pipeline, MPI_Count piece, char *cell)
{
    const struct reduction *reduction = pipeline->reduction;
    struct share share = share_of(pipeline, piece, arena->rank);
    size_t place = desk_post(arena->own, arena->turn - 1, CELL_BYTES) + share.place - (char *)arena->own;
    struct operands operands = {arena,       reduction->op, reduction->type,
                                share.count, place,         reduction->input + share.offset};

    if (share.count) combine_all(&operands, cell + share.place);
}

/* Copies what this rank wants of the results that were posted in `turn`. */
static void collect_results(const struct arena *arena, const struct pipeline *pipeline, MPI_Count piece, uint64_t turn)
{
    const struct reduction *reduction = pipeline->reduction;
    MPI_Count item = reduction->type->size;

    for (int rank = 0; rank < arena->size; rank++) {
        struct share share = share_of(pipeline, piece, rank);
        MPI_Count begin = MAX(share.first, reduction->first);
        MPI_Count end = MIN(share.first + share.count, reduction->first + reduction->wanted);
        const char *results = desk_post(&arena->desks[rank], turn, CELL_BYTES) + share.place;

        if (begin < end)
            memcpy(reduction->result + (begin - reduction->first) * item, results + (begin - share.first) * item,
                   (end - begin) * item);
    }
}

static struct pipeline pipeline_of(const struct reduction *reduction, int size)
{
    /* Whole cache lines, where a share has room for them. */
    MPI_Count most = CELL_BYTES / size / reduction->type->size, even = (reduction->count + size - 1) / size;
    MPI_Count items = MIN(most > CACHE_LINE ? most / CACHE_LINE * CACHE_LINE : most, ROUND_UP(even, CACHE_LINE));

    return (struct pipeline){reduction, items, (reduction->count + items * size - 1) / (items * size), size};
}

/* A post holds the others' operands of one piece, and this rank's result of the piece before. So a turn has a single
 * hand-over, and there is work to do before and after it. */
static NOINLINE int reduce_in_shares(struct arena *arena, const struct reduction *reduction)
{
    struct pipeline pipeline = pipeline_of(reduction, arena->size);
    MPI_Count bytes = reduction->count * reduction->type->size;

    for (MPI_Count piece = 0; piece <= pipeline.pieces; piece++) {
        uint64_t turn = ++arena->turn;
        char *cell = arena_claim(arena, CELL_BYTES);

        if (piece < pipeline.pieces) post_operands(arena, &pipeline, piece, cell);
        if (piece > 0) {
            await_all(arena, turn - 1, bytes);
            combine_share(arena, &pipeline, piece - 1, cell);
        }
        arena_post(arena, bytes);
        if (piece > 1) collect_results(arena, &pipeline, piece - 2, turn - 1);
        arena_finish(arena, turn - 1);

        /* A rank that has posted a turn has finished the one two before. */
        if (piece > 2) arena->all_finished = MAX(arena->all_finished, turn - 3);
    }
    await_all(arena, arena->turn, bytes);
    collect_results(arena, &pipeline, pipeline.pieces - 1, arena->turn);
    arena_finish(arena, arena->turn);
    return outcome(arena);
}

static bool is_short(const struct arena *arena, const struct buffer *input)
{
    return buffer_size(input) <= NOTE_BYTES || buffer_size(input) * arena->size <= REDUNDANT_BYTES;
}

/* `result` gets the items of the reduction from the `first`. */
static ALWAYS_INLINE int reduce_for_all(struct arena *arena, const struct buffer *input, const struct buffer *result,
                                        MPI_Count first, struct op *op)
{
    struct reduction reduction = {op, input->type, input->address, result->address, input->count, first, result->count};

    return is_short(arena, input) ? reduce_redundantly(arena, &reduction) : reduce_in_shares(arena, &reduction);
}

int shared_reduce(struct arena *arena, const struct buffer *input, const struct buffer *result, struct op *op, int root)
{
    if (arena->rank == root) return reduce_for_all(arena, input, result, 0, op);
    if (!is_short(arena, input)) return reduce_for_all(arena, input, &(struct buffer){0}, 0, op);
    post_input(arena, input->address, buffer_size(input));
    arena_finish(arena, arena->turn);
    return outcome(arena);
}

static int reduce_scatter(struct arena *arena, const struct collective *call)
{
    struct buffer input = buffer_slice(&call->send.first, 0, blocks_total(&call->send, arena->size));

    return reduce_for_all(arena, &input, &call->receive.first, blocks_total(&call->send, arena->rank), call->op);
}

bool shared_suits(const struct collective *call, bool tiered)
{
    const struct datatype *type = call->send.first.type;
    const struct blocks *receive = &call->receive;

    switch (call->kind) {
    case COLL_BARRIER:
    case COLL_BCAST: return true;
    case COLL_REDUCE:
    case COLL_ALLREDUCE:
    case COLL_REDUCE_SCATTER: return type->dense && !type->true_lb && type->size && type->size <= LARGEST_ITEM;
    case COLL_ALLGATHER: return tiered || (!receive->spread && buffer_size(&receive->first) <= CELL_BYTES / 2);
    case COLL_ALLTOALL:
        return !tiered && !receive->spread &&
               ROUND_UP(buffer_size(&receive->first), 8) * call->comm->size <= CELL_BYTES;
    default: return false;
    }
}

int shared_collective(struct arena *arena, const struct collective *call)
{
    const struct buffer *send = &call->send.first, *receive = &call->receive.first;

    switch (call->kind) {
    case COLL_BARRIER: return barrier(arena);
    case COLL_BCAST: return shared_bcast(arena, receive, call->root);
    case COLL_REDUCE: return shared_reduce(arena, send, receive, call->op, call->root);
    case COLL_ALLREDUCE: return reduce_for_all(arena, send, receive, 0, call->op);
    case COLL_REDUCE_SCATTER: return reduce_scatter(arena, call);
    default: return exchange(arena, &call->send, &call->receive, call->kind == COLL_ALLTOALL);
    }
}
