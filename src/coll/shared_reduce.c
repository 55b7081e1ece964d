/* Reductions in an arena. They combine in the order of tree.h. */
#include "coll/shared.h"

#include "base/copy.h"
#include "coll/tree.h"
#include "datatype/kernels.h"

/* The size of all operands together, up to which each rank combines them all itself. */
enum { REDUNDANT_BYTES = 8 * 1024 };

/* A reduction of which this rank wants `wanted` items from the `first`. */
struct reduction {
    struct op *op;
    struct datatype *type;
    const char *input;
    char *result;
    MPI_Count count, first, wanted;
};

/* The same stretch of every rank's operand. The others' are at one place on their desks. */
struct operands {
    const struct arena *arena;
    const struct op *op;
    struct datatype *type;
    kernel *kernel; /* the op's own loop, if it has one */
    MPI_Count count;
    size_t place;
    const char *own;
};

static ALWAYS_INLINE struct operands operands_of(const struct arena *arena, const struct reduction *reduction,
                                                 MPI_Count count, const char *own_place, const char *own)
{
    const struct datatype *element = reduction->type->element;
    bool has_kernel = count && !reduction->op->function && element->basic;
    kernel *loop = has_kernel ? kernel_for(object_handle(&reduction->op->object), element->basic) : NULL;

    return (struct operands){arena, reduction->op, reduction->type, loop, count, own_place - (char *)arena->own, own};
}

static ALWAYS_INLINE void combine(const struct operands *operands, const char *left, const char *right, char *out)
{
    if (likely(operands->kernel))
        operands->kernel(left, right, out, operands->count * operands->type->size);
    else if (!operands->arena->lost)
        op_combine(operands->op, left, right, out, operands->count, operands->type);
}

static const char *operand_of(const struct operands *operands, int rank)
{
    const struct arena *arena = operands->arena;

    return rank == arena->rank ? operands->own : (const char *)arena_desk(arena, rank) + operands->place;
}

/* Combines a subtree of tree.h into `out`. Each level below needs the room of one operand in `spare`. */
static const char *combine_subtree(const struct operands *operands, int begin, int end, char *out, char *spare)
{
    const struct arena *arena = operands->arena;

    if (end - begin == 1 || (arena->operand_ends && begin != arena->rank && arena->operand_ends[begin] == end))
        return operand_of(operands, begin);

    int middle = tree_split(tree_of(arena->size), begin, end);
    const char *right = combine_subtree(operands, middle, end, out, spare);
    const char *left = combine_subtree(operands, begin, middle, spare, spare + operands->count * operands->type->size);
    combine(operands, left, right, out);
    return out;
}

static ALWAYS_INLINE void combine_all(struct operands operands, char *out)
{
    const struct arena *arena = operands.arena;

    if (arena->size > 2) {
        struct operands escaping = operands; /* which lets the original stay in registers */

        combine_subtree(&escaping, 0, arena->size, out, arena->spare);
        return;
    }
    const char *other = (const char *)arena->mates[0].desk + operands.place;
    combine(&operands, arena->rank ? other : operands.own, arena->rank ? operands.own : other, out);
}

/* Posts the whole input, and returns where. */
static ALWAYS_INLINE char *post_input(struct arena *arena, const char *input, size_t bytes)
{
    char *post = arena_begin(arena, bytes);

    if (bytes == sizeof(double))
        memcpy(post, input, sizeof(double));
    else if (bytes)
        memcpy(post, input, bytes);
    arena_post(arena, bytes);
    arena_expect_another(arena, bytes);
    return post;
}

/* One turn: each rank that wants a result combines it for itself. What can be is done while the posts are crossing. */
static ALWAYS_INLINE int reduce_redundantly(struct arena *arena, const struct reduction *reduction)
{
    size_t item = reduction->type->size, bytes = reduction->count * item, skipped = reduction->first * item;
    const char *post = post_input(arena, reduction->input, bytes);
    const char *own = reduction->input == reduction->result ? post : reduction->input;
    struct operands operands = operands_of(arena, reduction, reduction->wanted, post + skipped, own + skipped);

    arena_await_all(arena, arena->turn, bytes);
    if (operands.count) combine_all(operands, reduction->result);
    return arena_end_together(arena);
}

/* A long vector goes through the arena in fragments, and each rank combines one share of each. */
struct pipeline {
    const struct reduction *reduction;
    MPI_Count share_items; /* the most in one share, whose place in a cell is fixed */
    MPI_Count fragments;
    int size;
    bool into_result; /* this rank can combine its shares where it wants them */
};

struct share {
    MPI_Count first, count;
    size_t offset, bytes, place;
};

static struct share share_of(const struct pipeline *pipeline, MPI_Count fragment, int rank)
{
    MPI_Count count = pipeline->reduction->count, item = pipeline->reduction->type->size;
    MPI_Count first = MIN((fragment * pipeline->size + rank) * pipeline->share_items, count);
    MPI_Count length = MIN(pipeline->share_items, count - first);

    return (struct share){first, length, first * item, length * item, rank * pipeline->share_items * item};
}

static void post_operands(const struct arena *arena, const struct pipeline *pipeline, MPI_Count fragment, char *cell)
{
    for (int rank = 0; rank < arena->size; rank++) {
        struct share share = share_of(pipeline, fragment, rank);

        if (rank != arena->rank)
            publish_bytes(cell + share.place, pipeline->reduction->input + share.offset, share.bytes, true);
    }
}

/* It combines in private memory. The cell's lines are in other cores' caches, and only a copy, which writes them whole,
 * need not fetch them first. */
static void combine_share(const struct arena *arena, const struct pipeline *pipeline, MPI_Count fragment, char *cell)
{
    const struct reduction *reduction = pipeline->reduction;
    struct share share = share_of(pipeline, fragment, arena->rank);
    const char *place = desk_post(arena, arena->own, arena->turn - 1, CELL_BYTES) + share.place;

    if (!share.count) return;

    char *out =
        pipeline->into_result ? reduction->result + share.offset : arena->spare + arena->cell_bytes - share.bytes;
    combine_all(operands_of(arena, reduction, share.count, place, reduction->input + share.offset), out);
    publish_bytes(cell + share.place, out, share.bytes, true);
}

/* Copies what this rank wants of the results that were posted in `turn`. */
static void collect_results(const struct arena *arena, const struct pipeline *pipeline, MPI_Count fragment,
                            uint64_t turn)
{
    const struct reduction *reduction = pipeline->reduction;
    MPI_Count item = reduction->type->size;

    for (int rank = 0; rank < arena->size; rank++) {
        struct share share = share_of(pipeline, fragment, rank);
        MPI_Count begin = MAX(share.first, reduction->first);
        MPI_Count end = MIN(share.first + share.count, reduction->first + reduction->wanted);
        const char *results = desk_post(arena, arena_desk(arena, rank), turn, CELL_BYTES) + share.place;

        if (begin < end && !(rank == arena->rank && pipeline->into_result))
            copy_bytes(reduction->result + (begin - reduction->first) * item, results + (begin - share.first) * item,
                       (end - begin) * item);
    }
}

static struct pipeline pipeline_of(const struct reduction *reduction, const struct arena *arena)
{
    int size = arena->size;

    /* Whole cache lines, where a share has room for them. */
    MPI_Count most = (MPI_Count)arena->cell_bytes / size / reduction->type->size,
              even = (reduction->count + size - 1) / size;
    MPI_Count items = MIN(most > CACHE_LINE ? most / CACHE_LINE * CACHE_LINE : most, ROUND_UP(even, CACHE_LINE));

    return (struct pipeline){reduction, items, (reduction->count + items * size - 1) / (items * size), size,
                             reduction->wanted == reduction->count && reduction->input != reduction->result};
}

/* A post holds the others' operands of one fragment, and this rank's result of the fragment before. So a turn has a
 * single hand-over, and there is work to do before and after it. */
static NOINLINE int reduce_in_shares(struct arena *arena, struct reduction reduction)
{
    struct pipeline pipeline = pipeline_of(&reduction, arena);
    MPI_Count bytes = reduction.count * reduction.type->size;

    for (MPI_Count fragment = 0; fragment <= pipeline.fragments; fragment++) {
        char *cell = arena_begin(arena, CELL_BYTES);
        uint64_t turn = arena->turn;

        if (fragment < pipeline.fragments) post_operands(arena, &pipeline, fragment, cell);
        if (fragment > 0) {
            arena_await_all(arena, turn - 1, bytes);
            if (unlikely(arena->lost)) return arena_end(arena);
            if (arena->polls) device_poll();
            combine_share(arena, &pipeline, fragment - 1, cell);
        }
        arena_post(arena, bytes);
        if (fragment > 1) collect_results(arena, &pipeline, fragment - 2, turn - 1);
        arena_finish(arena, turn - 1);

        /* A rank that has posted a turn has finished the one two before. */
        if (fragment > 2) arena->all_finished = MAX(arena->all_finished, turn - 3);
    }
    arena_await_all(arena, arena->turn, bytes);
    collect_results(arena, &pipeline, pipeline.fragments - 1, arena->turn);
    return arena_end(arena);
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

    return is_short(arena, input) ? reduce_redundantly(arena, &reduction) : reduce_in_shares(arena, reduction);
}

int shared_reduce(struct arena *arena, const struct buffer *input, const struct buffer *result, struct op *op, int root)
{
    if (arena->rank == root) return reduce_for_all(arena, input, result, 0, op);
    if (!is_short(arena, input)) return reduce_for_all(arena, input, &(struct buffer){0}, 0, op);
    post_input(arena, input->address, buffer_size(input));
    return arena_end(arena);
}

/* Each rank combines what its children have posted, and posts that. A barrier has no operands to keep in order, so it
 * follows the hardware. */
int shared_reduce_step(struct arena *arena, const struct buffer *input, const struct buffer *result, struct op *op,
                       int root)
{
    if (arena_is_flat(arena)) return shared_reduce(arena, input, result, op, root);

    size_t bytes = buffer_size(input);
    char *post = arena_begin(arena, bytes);
    for_each_mate(mate, arena)
        if (op ? mate->gives_operand : mate->rank && arena->parents[mate->rank] == arena->rank)
            arena_await_agreeing(arena, mate, arena->turn, bytes);
    if (unlikely(arena->lost)) return arena_end(arena);
    if (bytes) {
        struct reduction reduction = {.op = op, .type = input->type};
        struct operands operands = operands_of(arena, &reduction, input->count, post, input->address);
        const char *sum = combine_subtree(&operands, arena->rank, arena->operand_ends[arena->rank], post, arena->spare);

        if (!arena->rank || sum != post) memcpy(arena->rank ? post : result->address, sum, bytes);
    }
    if (arena->rank) arena_post(arena, bytes);
    return arena_end(arena);
}

int shared_allreduce(struct arena *arena, const struct collective *call)
{
    return reduce_for_all(arena, &call->send.first, &call->receive.first, 0, call->op);
}

int shared_reduce_scatter(struct arena *arena, const struct collective *call)
{
    struct buffer input = buffer_slice(&call->send.first, 0, blocks_total(&call->send, arena->size));

    return reduce_for_all(arena, &input, &call->receive.first, blocks_total(&call->send, arena->rank), call->op);
}
