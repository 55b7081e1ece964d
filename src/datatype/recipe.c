/* The life of a derived type, and its recipe read as blocks. */
#include "datatype/recipe.h"

#include "base/error.h"
#include "base/memory.h"

#include <inttypes.h>

int64_t datatype_block_count(const struct datatype *type)
{
    switch (type->recipe.combiner) {
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
    case MPI_COMBINER_STRUCT: return type->recipe.values[0];
    case MPI_COMBINER_VALUE_INDEX: return 2;
    default: return 1;
    }
}

struct block datatype_block(const struct datatype *type, int64_t index)
{
    const int64_t *values = type->recipe.values;
    struct datatype *const *types = type->equivalent ? &type->equivalent : type->recipe.types;
    struct block block = {.type = types[type->recipe.type_count > 1 ? index : 0], .length = 1, .repeats = 1};
    int combiner = type->recipe.combiner;

    switch (combiner) {
    case MPI_COMBINER_CONTIGUOUS: block.length = values[0]; break;
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
        block.repeats = values[0];
        block.length = values[1];
        block.stride = block.repeats > 1 ? values[2] : 0;
        break;
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_STRUCT:
        block.length = values[1 + index];
        block.displacement = values[1 + values[0] + index];
        break;
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
        block.length = values[1];
        block.displacement = values[2 + index];
        break;
    case MPI_COMBINER_VALUE_INDEX: block.displacement = index * ROUND_UP(types[0]->size, types[1]->alignment); break;
    }
    if (combiner == MPI_COMBINER_VECTOR || combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_INDEXED_BLOCK)
        block.overflowed = __builtin_mul_overflow(block.displacement, block.type->extent, &block.displacement) ||
                           __builtin_mul_overflow(block.stride, block.type->extent, &block.stride);
    return block;
}

static void destroy_datatype(struct object *object)
{
    struct datatype *type = (struct datatype *)object;

    for (int64_t i = 0; i < type->recipe.type_count; i++) object_release(type->recipe.types[i]);
    object_release(type->equivalent);
    free(type->layout);
    free(type);
}

struct datatype *datatype_allocate(size_t room)
{
    struct datatype *type = malloc(sizeof *type + room);

    if (!type) return NULL;
    *type = (struct datatype){.alignment = 1};
    object_init(&type->object, OBJECT_DATATYPE, destroy_datatype);
    return type;
}

int datatype_create_as(const struct recipe *recipe, struct datatype *equivalent, struct datatype **result)
{
    struct datatype *type =
        datatype_allocate(recipe->value_count * sizeof(int64_t) + recipe->type_count * sizeof(struct datatype *));

    if (!type) return error_new(MPI_ERR_NO_MEM, "no memory for a datatype of %" PRId64 " values", recipe->value_count);

    int64_t *values = (int64_t *)(type + 1);
    struct datatype **types = (struct datatype **)(values + recipe->value_count);
    for (int64_t i = 0; i < recipe->value_count; i++) values[i] = recipe->values[i];
    for (int64_t i = 0; i < recipe->type_count; i++) types[i] = object_retain(recipe->types[i]);
    type->recipe = *recipe;
    type->recipe.values = values;
    type->recipe.types = types;
    type->equivalent = object_retain(equivalent);

    int err = datatype_measure(type);
    if (err)
        object_release(type);
    else
        *result = type;
    return err;
}

int datatype_create(const struct recipe *recipe, struct datatype **type)
{
    struct datatype *equivalent = NULL;
    int err = MPI_SUCCESS;

    if (recipe->combiner == MPI_COMBINER_SUBARRAY || recipe->combiner == MPI_COMBINER_DARRAY)
        err = datatype_unfold_array(recipe, &equivalent);
    if (!err) err = datatype_create_as(recipe, equivalent, type);
    object_release(equivalent);
    return err;
}

MPI_Datatype datatype_hand_out(struct datatype *type)
{
    return type->permanent ? object_handle(&type->object) : object_hand_out(object_retain(type));
}

const char *datatype_describe(const struct datatype *type)
{
    return type->name[0] ? type->name : "an unnamed datatype";
}
