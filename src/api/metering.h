/* What the entry points tell the profile of the data that a call moves. The arguments need not have been checked. */
#pragma once

#include "core/inspect.h"
#include "diagnose/profile/meter.h"
#include "rma/window.h"

/* Negative for bad arguments. */
static ALWAYS_INLINE int64_t bytes_of_items(MPI_Count count, MPI_Datatype handle)
{
    const struct datatype *type = object_of(handle, OBJECT_DATATYPE);
    int64_t bytes;

    return unlikely(!type || __builtin_mul_overflow(count, type->size, &bytes)) ? -1 : bytes;
}

static ALWAYS_INLINE void meter_items_to(struct row *row, MPI_Count count, MPI_Datatype type, int rank,
                                         const struct comm *comm)
{
    int64_t bytes = bytes_of_items(count, type);

    if (likely(comm && bytes >= 0 && rank >= 0 && rank < comm->remote_size)) meter_message(row, comm, rank, bytes);
}

static ALWAYS_INLINE void meter_send(struct row *row, MPI_Count count, MPI_Datatype type, int dest, MPI_Comm comm)
{
    meter_items_to(row, count, type, dest, object_of(comm, OBJECT_COMM));
}

static ALWAYS_INLINE void meter_access(struct row *row, MPI_Count count, MPI_Datatype type, int target, MPI_Win handle)
{
    const struct window *window = object_of(handle, OBJECT_WIN);

    meter_items_to(row, count, type, target, window ? window->comm : NULL);
}

static inline void meter_file_access(struct row *row, MPI_Count count, MPI_Datatype type)
{
    row->bytes += MAX(bytes_of_items(count, type), 0);
}

/* After persistent requests have been started. */
static inline void meter_starts(struct row *row, int count, const MPI_Request *handles)
{
    for (int i = 0; i < count; i++) {
        const struct request *request = object_of(handles[i], OBJECT_REQUEST);
        struct request *const *round;

        if (!request || !request->class->parts || !request->class->parts(request, &round)) continue;
        if (inspect_is_send(*round) && request->partner.rank >= 0)
            meter_message(row, request->partner.comm, request->partner.rank, buffer_size(&request->data));
    }
}
