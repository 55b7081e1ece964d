/* The size and bounds of a derived type, as the standard defines them on its type map. */
#include "base/error.h"
#include "datatype/recipe.h"

/* Wide enough for any product of two 64-bit values, so overflow is looked for once, after each block. */
typedef __int128 wide;

struct span {
    bool any;
    wide low, high;
};

struct totals {
    wide size, elements, external_size;
    struct span data, lower_marks, upper_marks;
};

static bool fits(wide value)
{
    return value >= -INT64_MAX && value <= INT64_MAX;
}

static void widen(struct span *span, wide low, wide high)
{
    *span =
        span->any ? (struct span){true, MIN(span->low, low), MAX(span->high, high)} : (struct span){true, low, high};
}

static bool add_block(struct totals *totals, const struct block *block)
{
    const struct datatype *old = block->type;
    wide items = (wide)block->length * block->repeats;
    wide along = (wide)(block->length - 1) * old->extent, across = (wide)(block->repeats - 1) * block->stride;

    if (block->overflowed || !fits(items) || !fits(along) || !fits(across)) return false;

    /* The origins of the lowest and the highest item. */
    wide first = block->displacement + MIN(along, 0) + MIN(across, 0);
    wide last = block->displacement + MAX(along, 0) + MAX(across, 0);
    if (old->size) widen(&totals->data, first + old->true_lb, last + old->true_lb + old->true_extent);
    if (old->marked_lb) widen(&totals->lower_marks, first + old->lb, last + old->lb);
    if (old->marked_ub) widen(&totals->upper_marks, first + old->lb + old->extent, last + old->lb + old->extent);
    totals->size += items * old->size;
    totals->elements += items * old->elements;
    totals->external_size += items * old->external_size;
    return fits(totals->size);
}

static bool set_bounds(struct datatype *type, const struct totals *totals)
{
    const struct span *data = &totals->data, *lower = &totals->lower_marks, *upper = &totals->upper_marks;
    struct span all = *data;

    if (lower->any) widen(&all, lower->low, lower->high);
    if (upper->any) widen(&all, upper->low, upper->high);

    wide lb = lower->any ? lower->low : all.low;
    wide ub = upper->any ? upper->high : lb + ROUND_UP(all.high - lb, type->alignment);
    type->marked_lb = lower->any;
    type->marked_ub = upper->any;
    type->lb = (MPI_Aint)lb;
    type->extent = (MPI_Aint)(ub - lb);
    type->true_lb = (MPI_Aint)data->low;
    type->true_extent = (MPI_Aint)(data->high - data->low);
    return fits(lb) && fits(ub) && fits(ub - lb) && fits(data->low) && fits(data->high) && fits(data->high - data->low);
}

int datatype_too_large(void)
{
    return error_new(MPI_ERR_VALUE_TOO_LARGE, "the datatype would hold or span more than 2^63 bytes");
}

int datatype_measure(struct datatype *type)
{
    struct totals totals = {0};

    for (int64_t i = 0, count = datatype_block_count(type); i < count; i++) {
        struct block block = datatype_block(type, i);

        type->depth = MAX(type->depth, block.type->depth + 1);
        if (!totals.size) type->element = block.type->element;
        if (!block.length || !block.repeats) continue;
        if (block.type->size && block.type->element != type->element) type->element = NULL;
        type->alignment = MAX(type->alignment, block.type->alignment);
        if (!add_block(&totals, &block)) return datatype_too_large();
    }
    if (type->depth > DATATYPE_DEPTH_LIMIT)
        return error_new(
            MPI_ERR_TYPE,
            "the datatype would be nested more than %d deep\nJoin its parts in one MPI_Type_create_struct.",
            DATATYPE_DEPTH_LIMIT);
    if (type->recipe.combiner == MPI_COMBINER_RESIZED) {
        wide lb = type->recipe.values[0], ub = lb + type->recipe.values[1];

        totals.lower_marks = (struct span){true, lb, lb};
        totals.upper_marks = (struct span){true, ub, ub};
    }
    type->size = (MPI_Count)totals.size;
    type->elements = (MPI_Count)totals.elements;
    type->external_size = (MPI_Count)totals.external_size;
    return set_bounds(type, &totals) ? MPI_SUCCESS : datatype_too_large();
}
