/* A committed type's layout: where its bytes are, as a small tree without pointers. Basic types play no part in it, so
 * neighbours of any types merge into one run.
 *
 * The nodes lie in one array of words, children before parents. A node's origin is its first packed byte. */
#pragma once

#include "datatype/datatype.h"

/* In place of a node: adjacent bytes. The parent knows how many. */
enum { RUN = -1 };

enum node_kind {
    NODE_STRIDED, /* `count` times the same child, `stride` apart */
    NODE_INDEXED, /* `count` times the same child, at the displacements that follow the node */
    NODE_MIXED,   /* the `count` members that follow the node */
};

struct node {
    int64_t kind, count;
    int64_t child, child_size, stride; /* where the kind has them */
    int64_t words[];
};

struct member {
    int64_t displacement, node;
    int64_t end; /* the packed bytes up to and including it, which is what makes the tree seekable */
};

/* It is also what datatype_export gives. */
struct layout {
    int64_t lb, extent, true_lb, true_extent;
    int32_t element, index; /* the handle of the element, or those of a pair's two halves, or 0 */
    struct sublayout root;
    int64_t word_count;
    int64_t words[];
};

#define WORDS_IN(type) ((int64_t)(sizeof(type) / sizeof(int64_t)))

static inline const struct node *layout_node(const struct layout *layout, int64_t node)
{
    return (const struct node *)&layout->words[node];
}

static inline const struct member *node_members(const struct node *node)
{
    return (const struct member *)node->words;
}

/* The words that follow a node, for each of its `count`. */
static inline int64_t node_words_each(int64_t kind)
{
    return kind == NODE_MIXED ? WORDS_IN(struct member) : kind == NODE_INDEXED;
}

/* Makes `layout`, from malloc, the type's own, and so commits it. */
void datatype_adopt_layout(struct datatype *type, struct layout *layout);
