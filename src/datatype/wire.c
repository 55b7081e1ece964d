/* Layouts that travel between processes. One that arrives is trusted only once every node has been checked, so a walk
 * over it ends, and stays inside the true bounds that it claims. */
#include "base/error.h"
#include "base/memory.h"
#include "datatype/layout.h"
#include "datatype/predefined.h"
#include "datatype/recipe.h"

const void *datatype_export(struct datatype *type, size_t *bytes)
{
    *bytes = sizeof *type->layout + type->layout->word_count * sizeof(int64_t);
    return type->layout;
}

/* What is known of a node. Its size is 0 where none begins. */
struct summary {
    int64_t size, low, high, depth;
};

struct checker {
    const struct layout *layout;
    struct summary *summaries; /* by word */
};

/* Adds a child to its parent's bounds, if it is a run or an earlier node of that size. */
static bool include(const struct checker *checker, struct summary *parent, struct sublayout part)
{
    struct summary child = {part.size, 0, part.size, 0};
    int64_t low, high;

    if (part.node < RUN || part.node >= checker->layout->word_count || part.size <= 0) return false;
    if (part.node != RUN) child = checker->summaries[part.node];
    if (child.size != part.size || __builtin_add_overflow(part.displacement, child.low, &low) ||
        __builtin_add_overflow(part.displacement, child.high, &high))
        return false;
    parent->low = MIN(parent->low, low);
    parent->high = MAX(parent->high, high);
    parent->depth = MAX(parent->depth, child.depth + 1);
    return true;
}

static bool summarize_mixed(const struct checker *checker, const struct node *node, struct summary *summary)
{
    for (const struct member *member = node_members(node); member < node_members(node) + node->count; member++) {
        if (member->end <= summary->size) return false;
        if (!include(checker, summary,
                     (struct sublayout){member->displacement, member->end - summary->size, member->node}))
            return false;
        summary->size = member->end;
    }
    return true;
}

static bool summarize(const struct checker *checker, const struct node *node, struct summary *summary)
{
    struct sublayout child = {0, node->child_size, node->child};

    if (node->kind == NODE_MIXED) return summarize_mixed(checker, node, summary);
    if (__builtin_mul_overflow(node->count, node->child_size, &summary->size)) return false;
    if (node->kind == NODE_STRIDED)
        return include(checker, summary, child) &&
               !__builtin_mul_overflow(node->count - 1, node->stride, &child.displacement) &&
               include(checker, summary, child);
    if (node->kind != NODE_INDEXED) return false;
    for (int64_t i = 0; i < node->count; i++) {
        child.displacement = node->words[i];
        if (!include(checker, summary, child)) return false;
    }
    return true;
}

static const struct summary NO_CHILDREN = {.low = INT64_MAX, .high = INT64_MIN};

static bool nodes_are_sound(const struct checker *checker)
{
    const struct layout *layout = checker->layout;

    for (int64_t at = 0; at < layout->word_count;) {
        const struct node *node = layout_node(layout, at);
        int64_t room = layout->word_count - at - WORDS_IN(struct node);
        struct summary summary = NO_CHILDREN;

        if (room < 0 || node->count <= 0) return false;

        int64_t each = node_words_each(node->kind);
        if (each && node->count > room / each) return false;
        /* One constructor makes at most two levels. */
        if (!summarize(checker, node, &summary) || summary.depth > 2 * DATATYPE_DEPTH_LIMIT) return false;
        checker->summaries[at] = summary;
        at += WORDS_IN(struct node) + node->count * each;
    }
    return true;
}

static bool is_sound(const struct layout *layout)
{
    struct checker checker = {layout, NEW_ARRAY(struct summary, layout->word_count)};
    struct summary whole = layout->root.size ? NO_CHILDREN : (struct summary){0};
    bool sound = nodes_are_sound(&checker) &&
                 (layout->root.size ? include(&checker, &whole, layout->root) : layout->root.node == RUN);
    int64_t true_extent, ub;

    free(checker.summaries);
    return sound && layout->true_lb == whole.low && !__builtin_sub_overflow(whole.high, whole.low, &true_extent) &&
           layout->true_extent == true_extent && !__builtin_add_overflow(layout->lb, layout->extent, &ub);
}

static struct datatype *named_type(int32_t handle)
{
    return handle > 0 && handle < PREDEFINED_HANDLES ? object_of((void *)(uintptr_t)handle, OBJECT_DATATYPE) : NULL;
}

static bool find_element(const struct layout *layout, struct datatype **element)
{
    struct datatype *index = named_type(layout->index);

    *element = named_type(layout->element);
    if (layout->index) *element = *element && index ? datatype_pair(*element, index) : NULL;
    if (!*element) return !layout->element && !layout->index;
    return !layout->root.size || ((*element)->size && layout->root.size % (*element)->size == 0);
}

int datatype_import(const void *exported, size_t bytes, struct datatype **result)
{
    struct layout *layout = memory_duplicate(exported, bytes);
    struct datatype *element, *type;

    if (bytes < sizeof *layout || bytes % sizeof(int64_t) ||
        (uint64_t)layout->word_count != (bytes - sizeof *layout) / sizeof(int64_t) || !is_sound(layout) ||
        !find_element(layout, &element)) {
        free(layout);
        return error_new(MPI_ERR_TYPE, "the %zu bytes that another process sent describe no datatype", bytes);
    }
    if (!(type = datatype_allocate(0))) {
        free(layout);
        return error_new(MPI_ERR_NO_MEM, "no memory for another process's datatype");
    }
    type->size = layout->root.size;
    type->lb = layout->lb;
    type->extent = layout->extent;
    type->true_lb = layout->true_lb;
    type->true_extent = layout->true_extent;
    type->element = element;
    datatype_adopt_layout(type, layout);
    *result = type;
    return MPI_SUCCESS;
}
