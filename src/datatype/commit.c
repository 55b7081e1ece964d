/* Compiles a type into its layout, in the simplest form that it can find: however a regular pattern was described, it
 * becomes a stride, and adjacent bytes become one run. */
#include "base/memory.h"
#include "datatype/layout.h"
#include "datatype/predefined.h"
#include "datatype/recipe.h"

struct compiler {
    struct layout *layout;
    int64_t capacity; /* in words */
    uint64_t commit;
};

static const struct sublayout NOTHING = {.node = RUN};

/* Sets `part->node`, and returns the words that follow the node. */
static int64_t *add_node(struct compiler *compiler, const struct node *node, struct sublayout *part)
{
    part->node = compiler->layout->word_count;

    int64_t end = part->node + WORDS_IN(struct node) + node->count * node_words_each(node->kind);
    if (end > compiler->capacity) {
        compiler->capacity = MAX(end, 2 * compiler->capacity);
        compiler->layout = memory_resize(compiler->layout, WORDS_IN(struct layout) + compiler->capacity, sizeof end);
    }
    compiler->layout->word_count = end;
    memcpy(&compiler->layout->words[part->node], node, sizeof *node);
    return &compiler->layout->words[part->node + WORDS_IN(struct node)];
}

static struct sublayout repeat(struct compiler *compiler, struct sublayout part, int64_t count, int64_t stride)
{
    struct node node = {NODE_STRIDED, count, part.node, part.size, stride};

    part.size *= count;
    if (count == 1 || (part.node == RUN && stride == node.child_size)) return part;
    if (part.node != RUN) {
        const struct node *inner = layout_node(compiler->layout, part.node);

        if (inner->kind == NODE_STRIDED && (__int128)inner->count * inner->stride == stride)
            node = (struct node){NODE_STRIDED, count * inner->count, inner->child, inner->child_size, inner->stride};
    }
    add_node(compiler, &node, &part);
    return part;
}

/* One part for two or more. */
static struct sublayout join(struct compiler *compiler, const struct sublayout *parts, int64_t count)
{
    struct sublayout joined = parts[0];
    int64_t origin = parts[0].displacement, stride = parts[1].displacement - origin;
    bool alike = true, regular = true;

    for (int64_t i = 1; i < count; i++) {
        alike &= parts[i].node == parts[0].node && parts[i].size == parts[0].size;
        regular &= parts[i].displacement - parts[i - 1].displacement == stride;
        joined.size += parts[i].size;
    }
    if (alike && regular) return repeat(compiler, parts[0], count, stride);
    if (alike) {
        struct node node = {NODE_INDEXED, count, parts[0].node, parts[0].size, 0};
        int64_t *displacements = add_node(compiler, &node, &joined);

        for (int64_t i = 0; i < count; i++) displacements[i] = parts[i].displacement - origin;
        return joined;
    }

    struct node node = {.kind = NODE_MIXED, .count = count};
    struct member *members = (struct member *)add_node(compiler, &node, &joined);
    for (int64_t i = 0, end = 0; i < count; i++)
        members[i] = (struct member){parts[i].displacement - origin, parts[i].node, end += parts[i].size};
    return joined;
}

static struct sublayout compile(struct compiler *compiler, struct datatype *type);

static struct sublayout compile_blocks(struct compiler *compiler, const struct datatype *type)
{
    int64_t block_count = datatype_block_count(type), count = 0;
    struct sublayout *parts = memory_resize(NULL, block_count, sizeof *parts), shape = NOTHING;
    struct block previous = {0};

    for (int64_t i = 0; i < block_count; i++) {
        struct block block = datatype_block(type, i);

        if (!block.length || !block.repeats || !block.type->size) continue;
        if (block.type != previous.type || block.length != previous.length) {
            shape = repeat(compiler, compile(compiler, block.type), block.length, block.type->extent);
            shape = repeat(compiler, shape, block.repeats, block.stride);
            previous = block;
        }

        struct sublayout part = {shape.displacement + block.displacement, shape.size, shape.node};
        struct sublayout *last = count ? &parts[count - 1] : NULL;
        if (last && last->node == RUN && part.node == RUN && last->displacement + last->size == part.displacement)
            last->size += part.size;
        else
            parts[count++] = part;
    }
    shape = count > 1 ? join(compiler, parts, count) : count ? parts[0] : NOTHING;
    free(parts);
    return shape;
}

/* A type that occurs many times in another is compiled once, and its nodes are shared. */
static struct sublayout compile(struct compiler *compiler, struct datatype *type)
{
    if (type->basic || type->one_run) return (struct sublayout){type->true_lb, type->size, RUN};
    if (type->last_commit != compiler->commit) type->compiled = compile_blocks(compiler, type);
    type->last_commit = compiler->commit;
    return type->compiled;
}

void datatype_adopt_layout(struct datatype *type, struct layout *layout)
{
    type->layout = layout;
    type->committed = true;
    type->one_run = layout->root.node == RUN;
    type->dense = type->one_run && (type->extent == type->size || !type->size);
}

void datatype_commit(struct datatype *type)
{
    static uint64_t commits;

    if (type->committed) return;

    struct compiler compiler = {.layout = NEW(struct layout), .commit = ++commits};
    struct sublayout root = compile(&compiler, type);
    struct layout *layout = compiler.layout;
    layout->root = root;
    layout->lb = type->lb;
    layout->extent = type->extent;
    layout->true_lb = type->true_lb;
    layout->true_extent = type->true_extent;
    if (type->element && datatype_is_pair(type->element)) {
        layout->element = type->element->recipe.types[0]->element->object.integer;
        layout->index = type->element->recipe.types[1]->element->object.integer;
    } else if (type->element) {
        layout->element = type->element->object.integer;
    }
    datatype_adopt_layout(type, layout);
}
