/* Datatypes, and the buffers that they describe. */
#pragma once

#include "base/object.h"

#include <mpi.h>
#include <string.h>

struct datatype {
    struct object object;
    bool committed;
    bool dense;     /* any number of them is one run of bytes, in order, from true_lb */
    MPI_Count size; /* the bytes of data in one */
    MPI_Aint lb, extent, true_lb, true_extent;
    struct datatype *element; /* the predefined type that all of it consists of, or NULL for a mixture */
    struct attribute *attributes;
    char name[MPI_MAX_OBJECT_NAME];
};

/* `count` items of `type` at `address`. Its packed form is its data in type-map order with no gaps, and offsets into a
 * buffer count bytes of that form. A buffer holds no reference to its type. */
struct buffer {
    void *address;
    MPI_Count count;
    struct datatype *type;
};

/* Predefined types exist from the moment that the library is loaded. */
static inline struct datatype *datatype_predefined(MPI_Datatype handle)
{
    return (struct datatype *)predefined_objects[(uintptr_t)handle];
}

static inline struct buffer buffer_of_bytes(const void *address, MPI_Count bytes)
{
    return (struct buffer){(void *)address, bytes, datatype_predefined(MPI_BYTE)};
}

static inline MPI_Count buffer_size(const struct buffer *buffer)
{
    return buffer->count * buffer->type->size;
}

static inline bool buffer_is_contiguous(const struct buffer *buffer)
{
    return buffer->type->dense;
}

/* The first byte of a contiguous buffer. The sum is of integers because the address may be MPI_BOTTOM. */
static inline char *buffer_start(const struct buffer *buffer)
{
    return (char *)((uintptr_t)buffer->address + buffer->type->true_lb);
}

/* `count` items from the `first`. */
static inline struct buffer buffer_slice(const struct buffer *buffer, MPI_Count first, MPI_Count count)
{
    return (struct buffer){(void *)((uintptr_t)buffer->address + first * buffer->type->extent), count, buffer->type};
}

/* Copy `bytes` bytes of the packed form, from any offset, even one inside an element. */
void buffer_pack(const struct buffer *buffer, MPI_Count offset, void *packed, MPI_Count bytes);
void buffer_unpack(const struct buffer *buffer, MPI_Count offset, const void *packed, MPI_Count bytes);

/* Copies the first `bytes` bytes of one buffer's packed form into another's. */
void buffer_copy(const struct buffer *to, const struct buffer *from, MPI_Count bytes);

/* Calls `visit` for each run of adjacent bytes in a part of the packed form, in order, until it returns an error,
 * which is then the result. `displacement` is from the buffer's address. */
typedef int run_visitor(void *context, MPI_Aint displacement, MPI_Count bytes);
int buffer_visit_runs(const struct buffer *buffer, MPI_Count offset, MPI_Count bytes, run_visitor *visit,
                      void *context);

/* Room for `count` items of `type` in their own layout. `*memory` is what to free. */
int buffer_allocate(MPI_Count count, struct datatype *type, struct buffer *buffer, void **memory);

/* The predefined elements in `bytes` bytes of packed data, or MPI_UNDEFINED when it ends inside one; and back. */
MPI_Count datatype_elements_in(const struct datatype *type, MPI_Count bytes);
MPI_Count datatype_bytes_in(const struct datatype *type, MPI_Count elements);

/* A committed type as pointer-free bytes that another process can import. They last as long as the type. */
const void *datatype_export(struct datatype *type, size_t *bytes);

/* Makes a committed type, with one reference, from exported bytes. They come from the wire, so it checks them. */
int datatype_import(const void *exported, size_t bytes, struct datatype **type);
