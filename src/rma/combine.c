#include "rma/combine.h"

static void reduce(const struct update *update, const struct buffer *source, const struct buffer *place,
                   MPI_Count offset, MPI_Count bytes)
{
    char operand_chunk[4096], value_chunk[sizeof operand_chunk];
    bool source_is_packed = buffer_is_one_run(source), place_is_packed = buffer_is_one_run(place);
    MPI_Count step = bytes;

    if (!source_is_packed || !place_is_packed) step = sizeof value_chunk - sizeof value_chunk % update->element->size;
    for (MPI_Count done = 0; done < bytes; done += step) {
        MPI_Count length = MIN(step, bytes - done);
        char *operands = source_is_packed ? buffer_start(source) + done : operand_chunk;
        char *values = place_is_packed ? buffer_start(place) + offset + done : value_chunk;

        if (!source_is_packed) buffer_pack(source, done, operands, length);
        if (!place_is_packed) buffer_pack(place, offset + done, values, length);
        op_combine_packed(update->op, update->element, operands, values, values, length);
        if (!place_is_packed) buffer_unpack(place, offset + done, values, length);
    }
}

static bool holds(const struct buffer *place, MPI_Count offset, const void *expected, MPI_Count bytes)
{
    char value[SWAP_BYTES_LIMIT];

    buffer_pack(place, offset, value, bytes);
    return !memcmp(value, expected, bytes);
}

void combine(const struct update *update, const struct buffer *source, const struct buffer *place, MPI_Count offset,
             MPI_Count bytes)
{
    if (update->op == MPI_NO_OP || (update->op == MPI_OP_NULL && !holds(place, offset, update->compare, bytes))) return;
    if (update->op != MPI_REPLACE && update->op != MPI_OP_NULL)
        reduce(update, source, place, offset, bytes);
    else if (offset) /* Only a message begins past the start, and its operands are contiguous. */
        buffer_unpack(place, offset, buffer_start(source), bytes);
    else
        buffer_copy(place, source, bytes);
}
