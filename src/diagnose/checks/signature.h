/* A fingerprint of a type signature, which two ranks can compare. */
#pragma once

#include "datatype/datatype.h"

struct signature {
    uint64_t hash;
    int64_t bytes;
    int32_t is_untyped; /* MPI_BYTE and MPI_PACKED go with any type */
    int32_t element;    /* the handle of the one basic type in it, or 0 */
    char text[56];      /* such as "4 x MPI_INT" */
};

/* That of the first `bytes` bytes of the packed form. Its text describes the whole buffer. */
struct signature signature_of_prefix(const struct buffer *data, MPI_Count bytes);

static inline struct signature signature_of(const struct buffer *data)
{
    return signature_of_prefix(data, buffer_size(data));
}

static inline bool signatures_agree(const struct signature *a, const struct signature *b)
{
    return a->bytes == b->bytes && (a->hash == b->hash || a->is_untyped || b->is_untyped);
}
