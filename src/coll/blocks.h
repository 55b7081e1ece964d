/* A buffer cut into one block for each rank. */
#pragma once

#include "base/integers.h"
#include "datatype/datatype.h"

/* The arrays of a v or w form. */
struct spread {
    struct integers counts;
    struct integers displacements; /* in extents, or with `types` in bytes */
    const MPI_Datatype *types;
};

/* Without a spread the blocks follow one another, and are as long as the first. */
struct blocks {
    struct buffer first;
    const struct spread *spread;
};

static inline bool blocks_are_in_place(const struct blocks *blocks)
{
    return blocks->first.address == MPI_IN_PLACE;
}

/* The item at which a block starts. */
static inline MPI_Count blocks_start(const struct blocks *blocks, int index)
{
    return blocks->spread ? integers_at(blocks->spread->displacements, index) : index * blocks->first.count;
}

static inline MPI_Count blocks_count(const struct blocks *blocks, int index)
{
    return blocks->spread ? integers_at(blocks->spread->counts, index) : blocks->first.count;
}

static inline struct buffer blocks_at(const struct blocks *blocks, int index)
{
    MPI_Count start = blocks_start(blocks, index), count = blocks_count(blocks, index);

    if (!blocks->spread || !blocks->spread->types) return buffer_slice(&blocks->first, start, count);
    if (!count) return buffer_of_bytes(NULL, 0);
    return (struct buffer){(void *)((uintptr_t)blocks->first.address + start), count,
                           object_of(blocks->spread->types[index], OBJECT_DATATYPE)};
}

/* A block's count and type without its address, for which a reduce-scatter has no displacements. */
static inline struct buffer blocks_shape(const struct blocks *blocks, int index)
{
    if (blocks->spread && blocks->spread->types) return blocks_at(blocks, index);
    return (struct buffer){NULL, blocks_count(blocks, index), blocks->first.type};
}

static inline MPI_Count blocks_size(const struct blocks *blocks, int index)
{
    struct buffer block = blocks_shape(blocks, index);

    return buffer_size(&block);
}

/* The blocks from `begin` up to `end`, which must follow one another. */
static inline struct buffer blocks_range(const struct blocks *blocks, int begin, int end)
{
    if (begin == end) return buffer_slice(&blocks->first, 0, 0);

    MPI_Count start = blocks_start(blocks, begin);
    return buffer_slice(&blocks->first, start, blocks_start(blocks, end - 1) + blocks_count(blocks, end - 1) - start);
}

/* The items in the first `count` blocks together. */
static inline MPI_Count blocks_total(const struct blocks *blocks, int count)
{
    MPI_Count total = 0;

    if (!blocks->spread) return count * blocks->first.count;
    for (int i = 0; i < count; i++) total += blocks_count(blocks, i);
    return total;
}

/* Where part `index` starts when `count` items are dealt into `parts` parts that differ by at most one. */
static inline MPI_Count even_cut(MPI_Count count, int parts, int index)
{
    return count / parts * index + count % parts * index / parts;
}
