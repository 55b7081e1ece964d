/* The argument checks that all topics share. Each names the argument and its value in its error, and those for handles
 * also give the object. The entry point has already refused null pointers to scalars and strings. */
#pragma once

#include "api/bodies.h"
#include "api/raise.h"
#include "base/error.h"
#include "datatype/datatype.h"
#include "object/comm.h"
#include "object/info.h"

#include <inttypes.h>

/* The error for a handle that is null, freed, or of another kind. */
COLD int refuse_handle(const void *handle, enum object_kind kind, const char *argument);
COLD int refuse_buffer(const void *address, MPI_Count count, MPI_Datatype handle);

static inline int check_not_null(const void *pointer, const char *argument)
{
    return likely(pointer) ? MPI_SUCCESS : error_new(MPI_ERR_ARG, "%s is a null pointer", argument);
}

static inline int check_not_negative(int64_t value, int error_class, const char *argument)
{
    if (likely(value >= 0)) return MPI_SUCCESS;
    return error_new(error_class, "%s is %" PRId64 ", and may not be negative", argument, value);
}

/* An array of `length` items, which may be a null pointer only when it is empty. */
static inline int check_array(const void *array, int64_t length, const char *argument)
{
    return length > 0 ? check_not_null(array, argument) : MPI_SUCCESS;
}

/* `object` is the address of a pointer to the kind's struct. */
#define check_handle(handle, kind, argument, object) \
    (likely(*(object) = object_of(handle, kind)) ? MPI_SUCCESS : error_nonzero(refuse_handle(handle, kind, argument)))

static inline int check_comm(MPI_Comm handle, struct comm **comm)
{
    return check_handle(handle, OBJECT_COMM, "comm", comm);
}

static inline int check_group(MPI_Group handle, struct group **group)
{
    return check_handle(handle, OBJECT_GROUP, "group", group);
}

static inline int check_datatype(MPI_Datatype handle, struct datatype **type)
{
    return check_handle(handle, OBJECT_DATATYPE, "datatype", type);
}

/* MPI_INFO_NULL gives NULL. */
static inline int check_hints(MPI_Info handle, struct info **info)
{
    *info = NULL;
    return handle == MPI_INFO_NULL ? MPI_SUCCESS : check_handle(handle, OBJECT_INFO, "info", info);
}

/* A count that is not negative, of a committed type, at an address that is neither null nor MPI_IN_PLACE.
 * Programs written for MPICH give no type for no data, which does no harm. */
static ALWAYS_INLINE int check_buffer(const void *address, MPI_Count count, MPI_Datatype handle, struct buffer *buffer)
{
    struct datatype *type = object_of(handle, OBJECT_DATATYPE);
    MPI_Count bytes;

    *buffer = (struct buffer){(void *)address, count, type};
    if (likely(type && type->committed && count >= 0 && !__builtin_mul_overflow(count, type->size, &bytes))) {
        if (likely((uintptr_t)address > (uintptr_t)MPI_IN_PLACE) || !bytes) return MPI_SUCCESS;
        if (address == MPI_BOTTOM && type->true_lb) return MPI_SUCCESS;
    } else if (handle == MPI_DATATYPE_NULL && !count) {
        *buffer = buffer_of_bytes(address, 0);
        return MPI_SUCCESS;
    }
    return error_nonzero(refuse_buffer(address, count, handle));
}

/* A rank of the group that the communicator sends to. */
static inline int check_rank(const struct comm *comm, int rank, int error_class, const char *argument)
{
    if (likely((unsigned)rank < (unsigned)comm->remote_size)) return MPI_SUCCESS;
    return error_new(error_class, "%s is %d, but the ranks are 0 to %d", argument, rank, comm->remote_size - 1);
}

/* Every int that is not negative is a tag. */
static inline int check_tag(int tag)
{
    return check_not_negative(tag, MPI_ERR_TAG, "tag");
}
