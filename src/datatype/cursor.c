/* The one walk over a layout. It starts at any offset of the packed form, by a division or a binary search at each
 * level, so it needs no state between the pieces of a message. Addresses are integers, as they may be MPI_BOTTOM's. */
#include "datatype/copy.h"
#include "datatype/layout.h"

struct cursor {
    const struct layout *layout;
    enum { PACK, UNPACK, VISIT } action;
    char *packed; /* the next byte, when packing or unpacking */

    /* When visiting: the run that may still grow, and what ended the walk. */
    run_visitor *visit;
    void *context;
    uintptr_t run_start;
    int64_t run_bytes;
    int err;
};

/* Many small items with gaps inside are copied a field at a time, in batches that stay in the first-level cache. */
enum { SMALL_ITEM = 128, FEWEST_IN_BATCH = 8, MOST_IN_BATCH = 64 };

static void walk(struct cursor *cursor, int64_t node, uintptr_t origin, int64_t offset, int64_t bytes);

static void report_run(struct cursor *cursor)
{
    if (cursor->run_bytes && !cursor->err)
        cursor->err = cursor->visit(cursor->context, (MPI_Aint)cursor->run_start, cursor->run_bytes);
}

static ALWAYS_INLINE void take_run(struct cursor *cursor, uintptr_t start, int64_t bytes)
{
    if (cursor->action != VISIT) {
        char *packed = cursor->packed;
        bool packing = cursor->action == PACK;

        cursor->packed += bytes;
        copy_block(packing ? packed : (char *)start, packing ? (char *)start : packed, bytes);
    } else if (start == cursor->run_start + cursor->run_bytes) {
        cursor->run_bytes += bytes;
    } else {
        report_run(cursor);
        cursor->run_start = start;
        cursor->run_bytes = bytes;
    }
}

/* `count` items, `stride` apart in memory and `size` apart in the packed form. */
struct batch {
    bool packing;
    uintptr_t origin;
    char *packed;
    int64_t count, stride, size;
};

/* Copies the same run of every item. */
static int copy_field(void *context, MPI_Aint displacement, MPI_Count bytes)
{
    struct batch *batch = context;
    char *field = (char *)(batch->origin + displacement);

    if (batch->packing)
        copy_strided(batch->packed, batch->size, field, batch->stride, batch->count, bytes);
    else
        copy_strided(field, batch->stride, batch->packed, batch->size, batch->count, bytes);
    batch->packed += bytes;
    return MPI_SUCCESS;
}

static NOINLINE void copy_by_field(struct cursor *cursor, const struct node *node, uintptr_t origin, int64_t count)
{
    struct batch batch = {cursor->action == PACK, origin, cursor->packed, count, node->stride, node->child_size};

    cursor->packed += count * node->child_size;
    if (node->child == RUN) {
        copy_field(&batch, 0, node->child_size);
        return;
    }

    struct cursor fields = {cursor->layout, VISIT, .visit = copy_field, .context = &batch};
    walk(&fields, node->child, 0, 0, node->child_size);
    report_run(&fields);
}

static uintptr_t child_origin(const struct node *node, uintptr_t origin, int64_t index)
{
    return origin + (node->kind == NODE_STRIDED ? (uintptr_t)index * node->stride : (uintptr_t)node->words[index]);
}

/* Takes as many of `count` whole children as one inner loop can, and returns how many that was. */
static int64_t take_children(struct cursor *cursor, const struct node *node, uintptr_t origin, int64_t first,
                             int64_t count)
{
    bool copying = cursor->action != VISIT;

    if (copying && node->kind == NODE_INDEXED && node->child == RUN) {
        if (cursor->action == PACK)
            copy_from_places(cursor->packed, (char *)origin, node->words + first, count, node->child_size);
        else
            copy_to_places((char *)origin, node->words + first, cursor->packed, count, node->child_size);
        cursor->packed += count * node->child_size;
        return count;
    }
    if (copying && node->kind == NODE_STRIDED &&
        (node->child == RUN || (node->child_size <= SMALL_ITEM && count >= FEWEST_IN_BATCH))) {
        if (node->child != RUN) count = MIN(count, MOST_IN_BATCH);
        copy_by_field(cursor, node, child_origin(node, origin, first), count);
        return count;
    }
    walk(cursor, node->child, child_origin(node, origin, first), 0, node->child_size);
    return 1;
}

static void walk_alike(struct cursor *cursor, const struct node *node, uintptr_t origin, int64_t offset, int64_t bytes)
{
    int64_t size = node->child_size, index = offset < size ? 0 : offset / size, inside = offset - index * size;

    if (inside) {
        int64_t head = MIN(size - inside, bytes);

        walk(cursor, node->child, child_origin(node, origin, index++), inside, head);
        bytes -= head;
    }

    int64_t whole = bytes < size ? 0 : bytes / size, tail = bytes - whole * size, end = index + whole;
    while (index < end && !cursor->err) index += take_children(cursor, node, origin, index, end - index);
    if (tail && !cursor->err) walk(cursor, node->child, child_origin(node, origin, end), 0, tail);
}

static const struct member *find_member(const struct node *node, int64_t offset)
{
    const struct member *low = node_members(node), *high = low + node->count - 1;

    while (low->end <= offset) {
        const struct member *middle = low + (high - low) / 2;

        if (middle->end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void walk_mixed(struct cursor *cursor, const struct node *node, uintptr_t origin, int64_t offset, int64_t bytes)
{
    const struct member *member = find_member(node, offset);
    int64_t inside = member == node_members(node) ? offset : offset - member[-1].end;

    for (int64_t end = offset + bytes; offset < end && !cursor->err; offset = member++->end, inside = 0) {
        int64_t length = MIN(member->end, end) - offset;

        if (member->node == RUN)
            take_run(cursor, origin + member->displacement + inside, length);
        else
            walk(cursor, member->node, origin + member->displacement, inside, length);
    }
}

/* `bytes` is not 0. */
static void walk(struct cursor *cursor, int64_t node, uintptr_t origin, int64_t offset, int64_t bytes)
{
    if (node == RUN)
        take_run(cursor, origin + offset, bytes);
    else if (layout_node(cursor->layout, node)->kind == NODE_MIXED)
        walk_mixed(cursor, layout_node(cursor->layout, node), origin, offset, bytes);
    else
        walk_alike(cursor, layout_node(cursor->layout, node), origin, offset, bytes);
}

/* The items of a buffer are one more stride above the root. */
static void walk_items(struct cursor *cursor, const struct datatype *type, uintptr_t address, int64_t offset,
                       int64_t bytes)
{
    const struct sublayout *root = &type->layout->root;
    struct node items = {.kind = NODE_STRIDED, .child = root->node, .child_size = root->size, .stride = type->extent};

    if (!bytes) return;
    cursor->layout = type->layout;
    if (type->dense || offset + bytes <= root->size)
        walk(cursor, root->node, address + root->displacement, offset, bytes);
    else
        walk_alike(cursor, &items, address + root->displacement, offset, bytes);
}

void buffer_gather(const struct buffer *buffer, MPI_Count offset, void *packed, MPI_Count bytes)
{
    struct cursor cursor = {.action = PACK, .packed = packed};

    walk_items(&cursor, buffer->type, (uintptr_t)buffer->address, offset, bytes);
}

void buffer_scatter(const struct buffer *buffer, MPI_Count offset, const void *packed, MPI_Count bytes)
{
    struct cursor cursor = {.action = UNPACK, .packed = (char *)packed};

    walk_items(&cursor, buffer->type, (uintptr_t)buffer->address, offset, bytes);
}

int buffer_visit_runs(const struct buffer *buffer, MPI_Count offset, MPI_Count bytes, run_visitor *visit, void *context)
{
    struct cursor cursor = {.action = VISIT, .visit = visit, .context = context};

    walk_items(&cursor, buffer->type, 0, offset, bytes);
    report_run(&cursor);
    return cursor.err;
}
