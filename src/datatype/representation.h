/* Data representations other than the machine's own: external32, and the sizes of a user's. */
#pragma once

#include "datatype/datatype.h"

static inline MPI_Count external32_size(const struct buffer *buffer)
{
    return buffer->count * buffer->type->external_size;
}

/* Convert a whole buffer to and from its external32_size bytes. For a part, take a buffer_slice. */
void external32_pack(const struct buffer *buffer, void *external);
void external32_unpack(const struct buffer *buffer, const void *external);

/* Gives the bytes that a predefined type takes in a representation. */
typedef int extent_function(void *context, struct datatype *predefined, MPI_Aint *extent);
extent_function external32_extent;

/* `type` as it lies in a file: made again by the same constructors from bytes of each basic type's extent there, so
 * that displacements in extents are scaled and those in bytes are not. It is committed, and has one reference. */
int datatype_represent(struct datatype *type, extent_function *extent_of, void *context, struct datatype **result);
