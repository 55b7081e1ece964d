/* The buffers of mpi_f08, which may be array sections with gaps. A call treats one as if it were contiguous. */
#pragma once

#include "f77/convert.h"

/* How gfortran, since version 8, passes an argument of assumed rank. The standard's specific procedures are not
 * BIND(C), so this is what they get, and not a CFI_cdesc_t. */
struct descriptor {
    void *base;
    ptrdiff_t offset;
    size_t element_bytes;
    int version;
    signed char rank, type;
    short attribute;
    ptrdiff_t span; /* the bytes that a stride of 1 stands for */
    struct dimension {
        ptrdiff_t stride, lower, upper;
    } dimensions[];
};

/* How flang passes it. `base` is in the same place. */
struct flang_descriptor {
    void *base;
    ptrdiff_t element_bytes;
    int version;
    unsigned char rank, type, attribute, extra;
    struct flang_dimension {
        ptrdiff_t lower, count, stride_bytes;
    } dimensions[];
};

/* Its version and type, of which neither is 0, would make an element of terabytes. */
static inline const struct flang_descriptor *descriptor_of_flang(const struct descriptor *array)
{
    return unlikely(array->element_bytes >> 40) ? (const void *)array : NULL;
}

/* A quick test that most contiguous buffers pass. */
static inline bool descriptor_is_plain(const struct descriptor *array)
{
    const struct flang_descriptor *flang = descriptor_of_flang(array);

    if (flang) return !flang->rank || (flang->rank == 1 && flang->dimensions[0].stride_bytes == flang->element_bytes);
    if (unlikely(array->rank != 1)) return array->rank == 0;
    return array->dimensions[0].stride * array->span == (ptrdiff_t)array->element_bytes;
}

/* What one call has made for its sections. The call is left out once `error` is set. */
struct sections {
    struct fortran_call call;
    int error;
    int type_count;
    MPI_Datatype types[2];
    struct staging *staging;
};

struct typed_section {
    void *address;
    MPI_Count count;
    int datatype;
};

/* For a buffer with a count and a datatype of its own: a datatype skips the gaps, and nothing is copied. */
struct typed_section section_typed(struct sections *sections, const struct descriptor *array, int partitions,
                                   MPI_Count count, int datatype);

/* For any other buffer of data: a contiguous copy stands in for it. */
void *section_staged(struct sections *sections, const struct descriptor *array, bool written);

/* For memory that is handed to MPI, which may have no gaps. */
void *section_contiguous(struct sections *sections, const struct descriptor *array);

/* Ends the call. With a `request`, the copies last as long as that does. */
void sections_end(struct sections *sections, const int *request, int *ierror);
