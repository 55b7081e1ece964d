/* A type's signature: its basic types in order, without their places. */
#include "datatype/recipe.h"

static bool is_uniform(const struct datatype *type)
{
    return type->element && type->element->basic;
}

/* A length of packed data, in one unit or the other. */
enum unit { BYTES, ELEMENTS };

static MPI_Count length_in(const struct datatype *type, enum unit unit)
{
    return unit == BYTES ? type->size : type->elements;
}

/* The block of one item in which `*length` ends. Those before it move from `*length` to `*converted`. */
static const struct datatype *skip_blocks(const struct datatype *type, enum unit from, enum unit to, MPI_Count *length,
                                          MPI_Count *converted)
{
    for (int64_t i = 0;; i++) {
        struct block block = datatype_block(type, i);
        MPI_Count items = block.length * block.repeats;

        if (*length < items * length_in(block.type, from)) return block.type;
        *length -= items * length_in(block.type, from);
        *converted += items * length_in(block.type, to);
    }
}

static MPI_Count convert_length(const struct datatype *type, enum unit from, enum unit to, MPI_Count length)
{
    MPI_Count converted = 0;

    if (!type->size) return 0;
    for (;; type = skip_blocks(type, from, to, &length, &converted)) {
        if (is_uniform(type)) type = type->element;
        converted += length / length_in(type, from) * length_in(type, to);
        length %= length_in(type, from);
        if (!length) return converted;
        if (type->basic) return MPI_UNDEFINED;
    }
}

MPI_Count datatype_elements_in(const struct datatype *type, MPI_Count bytes)
{
    return convert_length(type, BYTES, ELEMENTS, bytes);
}

MPI_Count datatype_bytes_in(const struct datatype *type, MPI_Count elements)
{
    return convert_length(type, ELEMENTS, BYTES, elements);
}

int datatype_visit_signature(struct datatype *type, MPI_Count count, signature_visitor *visit, void *context)
{
    int err = MPI_SUCCESS;

    if (!count || !type->size) return MPI_SUCCESS;
    if (is_uniform(type)) return visit(context, type->element, count * type->elements);
    for (MPI_Count item = 0; item < count && !err; item++) {
        for (int64_t i = 0, blocks = datatype_block_count(type); i < blocks && !err; i++) {
            struct block block = datatype_block(type, i);

            err = datatype_visit_signature(block.type, block.length * block.repeats, visit, context);
        }
    }
    return err;
}
