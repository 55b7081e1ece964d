/* Datatypes, and the buffers that they describe. */
#pragma once

#include "base/copy.h"
#include "base/object.h"

#include <mpi.h>
#include <string.h>

/* The arguments that a type was made from, in the order of its constructor's parameters. */
struct recipe {
    int combiner;
    bool large; /* the `_c` form was called */
    int64_t value_count, type_count;
    const int64_t *values;
    struct datatype *const *types;
};

/* A part of a layout: `size` packed bytes, the first of which is at `displacement`. */
struct sublayout {
    int64_t displacement, size, node;
};

struct datatype {
    struct object object;
    bool committed;
    bool dense;     /* any number of them is one run of bytes, in order, from true_lb */
    bool one_run;   /* a single one is */
    MPI_Count size; /* the bytes of data in one */
    MPI_Aint lb, extent, true_lb, true_extent;
    struct datatype *element; /* the predefined type that all of it consists of, or NULL for a mixture */
    struct layout *layout;    /* once committed */

    const struct basic *basic; /* what a predefined type that is no pair holds; otherwise NULL */
    MPI_Count elements;        /* the basic ones in its type map */
    MPI_Count external_size;   /* in external32 */
    int alignment, depth;
    bool marked_lb, marked_ub; /* the bound was given, and does not follow from the data */
    bool permanent;            /* predefined, with or without a name */

    struct recipe recipe;
    struct datatype *equivalent; /* for an array or a Fortran kind, the same type map from simpler constructors */
    uint64_t last_commit;        /* the commit that last met it, */
    struct sublayout compiled;   /* and what that made of it */

    struct attribute *attributes;
    char name[MPI_MAX_OBJECT_NAME];
};

enum { DATATYPE_DEPTH_LIMIT = 8192 };

/* Makes a type with one reference from valid arguments, which it copies. */
int datatype_create(const struct recipe *recipe, struct datatype **type);
void datatype_commit(struct datatype *type);

/* A handle for the user, who frees it unless the type is predefined. It takes a reference of its own. */
MPI_Datatype datatype_hand_out(struct datatype *type);

/* Its name, or other words for it, for messages. */
const char *datatype_describe(const struct datatype *type);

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

/* Also true of a single item without gaps, whatever its extent. So it says nothing of the items that follow. */
static inline bool buffer_is_one_run(const struct buffer *buffer)
{
    return likely(buffer->type->dense) || (buffer->type->one_run && buffer->count == 1);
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
void buffer_gather(const struct buffer *buffer, MPI_Count offset, void *packed, MPI_Count bytes);
void buffer_scatter(const struct buffer *buffer, MPI_Count offset, const void *packed, MPI_Count bytes);

/* A fast path hands this to a slow one, so that its own buffer can stay in registers. */
#define BUFFER_COPY(b) ((struct buffer){(b)->address, (b)->count, (b)->type})

/* Gather and scatter, with the contiguous case inline. Memory is shared if another core is about to read it. */
static ALWAYS_INLINE void buffer_publish(const struct buffer *buffer, MPI_Count offset, void *packed, MPI_Count bytes,
                                         bool is_shared)
{
    if (unlikely(!buffer_is_contiguous(buffer)))
        buffer_gather(&BUFFER_COPY(buffer), offset, packed, bytes);
    else
        publish_bytes(packed, (char *)((uintptr_t)buffer_start(buffer) + offset), bytes, is_shared);
}

static ALWAYS_INLINE void buffer_pack(const struct buffer *buffer, MPI_Count offset, void *packed, MPI_Count bytes)
{
    buffer_publish(buffer, offset, packed, bytes, false);
}

static ALWAYS_INLINE void buffer_unpack(const struct buffer *buffer, MPI_Count offset, const void *packed,
                                        MPI_Count bytes)
{
    if (likely(buffer_is_contiguous(buffer)))
        copy_bytes((char *)((uintptr_t)buffer_start(buffer) + offset), packed, bytes);
    else
        buffer_scatter(&BUFFER_COPY(buffer), offset, packed, bytes);
}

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

/* Calls `visit` for each stretch of one basic type in the signature of `count` items, in order, until it returns an
 * error, which is then the result. */
typedef int signature_visitor(void *context, struct datatype *basic, MPI_Count count);
int datatype_visit_signature(struct datatype *type, MPI_Count count, signature_visitor *visit, void *context);

/* A committed type as pointer-free bytes that another process can import. They last as long as the type. */
const void *datatype_export(struct datatype *type, size_t *bytes);

/* Makes a committed type, with one reference, from exported bytes. They come from the wire, so it checks them.
 * The type has its layout, bounds and element, but no recipe: no other type can be made from it. */
int datatype_import(const void *exported, size_t bytes, struct datatype **type);
