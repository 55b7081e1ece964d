/* Subarrays and distributed arrays, made of vectors one dimension at a time. */
#include "datatype/recipe.h"

/* Of the indices below `size`, stretches of `length` that begin at `start` and every `period` after it. */
struct selection {
    int64_t size, start, length, period;
};

static struct selection select_subarray(const int64_t *values, int64_t dimension)
{
    int64_t ndims = values[0];
    const int64_t *sizes = values + 1, *subsizes = sizes + ndims, *starts = subsizes + ndims;

    return (struct selection){sizes[dimension], starts[dimension], subsizes[dimension], sizes[dimension]};
}

static int64_t product_up_to(int64_t a, int64_t b, int64_t limit)
{
    return (__int128)a * b < limit ? a * b : limit;
}

static struct selection select_distributed(const int64_t *values, int64_t dimension)
{
    int64_t rank = values[1], ndims = values[2];
    const int64_t *sizes = values + 3, *distributions = sizes + ndims, *arguments = distributions + ndims;
    const int64_t *grid = arguments + ndims;
    int64_t size = sizes[dimension], processes = grid[dimension], length = arguments[dimension];

    if (distributions[dimension] == MPI_DISTRIBUTE_NONE)
        length = size;
    else if (length == MPI_DISTRIBUTE_DFLT_DARG)
        length = distributions[dimension] == MPI_DISTRIBUTE_CYCLIC ? 1 : (size - 1) / processes + 1;

    /* The grid of processes is in row-major order, whatever the array's. */
    for (int64_t later = dimension + 1; later < ndims; later++) rank /= grid[later];
    return (struct selection){size, product_up_to(rank % processes, length, size), length,
                              product_up_to(processes, length, size)};
}

#define VALUES(...)                                                            \
    .value_count = COUNT_OF(((int64_t[]){__VA_ARGS__})), .values = (int64_t[]) \
    {                                                                          \
        __VA_ARGS__                                                            \
    }

/* The selected items of `inner`, with the bounds of all of them. The last stretch may be cut short. */
static int add_dimension(struct selection selection, struct datatype *inner, struct datatype **outer)
{
    int64_t rest = selection.size - selection.start;
    int64_t whole = rest < selection.length ? 0 : (rest - selection.length) / selection.period + 1;
    int64_t tail = MAX(rest - whole * selection.period, 0), extent;
    struct datatype *parts[] = {NULL, inner}, *joined = NULL;

    if (__builtin_mul_overflow(selection.size, inner->extent, &extent)) return datatype_too_large();

    struct recipe stretches = {MPI_COMBINER_VECTOR, VALUES(whole, selection.length, selection.period), .type_count = 1,
                               .types = &inner};
    struct recipe with_tail = {MPI_COMBINER_STRUCT,
                               VALUES(2, 1, tail, selection.start * inner->extent, extent - tail * inner->extent),
                               .type_count = 2, .types = parts};
    struct recipe resized = {MPI_COMBINER_RESIZED, VALUES(0, extent), .type_count = 1, .types = &joined};
    int err = datatype_create(&stretches, &parts[0]);
    if (!err) err = datatype_create(&with_tail, &joined);
    if (!err) err = datatype_create(&resized, outer);
    object_release(parts[0]);
    object_release(joined);
    return err;
}

int datatype_unfold_array(const struct recipe *recipe, struct datatype **type)
{
    const int64_t *values = recipe->values;
    bool distributed = recipe->combiner == MPI_COMBINER_DARRAY;
    int64_t ndims = values[distributed ? 2 : 0], order = values[recipe->value_count - 1];
    int err = MPI_SUCCESS;

    *type = object_retain(recipe->types[0]);
    for (int64_t i = 0; i < ndims && !err; i++) {
        int64_t dimension = order == MPI_ORDER_FORTRAN ? i : ndims - 1 - i;
        struct datatype *inner = *type;

        *type = NULL;
        err = add_dimension((distributed ? select_distributed : select_subarray)(values, dimension), inner, type);
        object_release(inner);
    }
    return err;
}
