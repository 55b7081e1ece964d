/* Which part of the lock a call needs. These look at handles that have not been checked, and leave a bad one to the
 * whole lock. */
#pragma once

#include "base/lock.h"
#include "rma/window.h"

static inline int lane_of_comm(MPI_Comm handle)
{
    const struct comm *comm = object_of(handle, OBJECT_COMM);

    return comm ? lane_number(comm->lane) : LOCK_WHOLE;
}

static inline int lane_of_win(MPI_Win handle)
{
    const struct window *window = object_of(handle, OBJECT_WIN);

    return window ? lane_number(window->comm->lane) : LOCK_WHOLE;
}

static inline int lane_of_message(const MPI_Message *handle)
{
    const struct message *message = handle ? object_of(*handle, OBJECT_MESSAGE) : NULL;

    return message && message->comm ? lane_number(message->comm->lane) : LOCK_WHOLE;
}

static inline int lane_of_requests(int count, const MPI_Request handles[])
{
    int common = handles ? LOCK_NONE : LOCK_WHOLE;

    for (int i = 0; i < count && common != LOCK_WHOLE; i++) {
        if (handles[i] == MPI_REQUEST_NULL) continue;

        const struct request *request = object_of(handles[i], OBJECT_REQUEST);
        int lane = request && request->class->keeps_to_lane ? lane_number(request->lane) : LOCK_WHOLE;
        common = common == LOCK_NONE || common == lane ? lane : LOCK_WHOLE;
    }
    return common == LOCK_NONE ? 0 : common;
}
