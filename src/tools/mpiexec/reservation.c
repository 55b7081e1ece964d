#include "tools/mpiexec/reservation.h"

#include "base/memory.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int *sockets, socket_count;

static bool reserve(int processor)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    socklen_t length =
        offsetof(struct sockaddr_un, sun_path) + 1 + sprintf(name.sun_path + 1, "weft.core.%d", processor);

    sockets = memory_resize(sockets, socket_count + 1, sizeof *sockets);
    sockets[socket_count] = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return !bind(sockets[socket_count++], (struct sockaddr *)&name, length);
}

static void cancel_from(int first)
{
    while (socket_count > first) close(sockets[--socket_count]);
}

bool reservation_add(hwloc_topology_t topology, hwloc_const_cpuset_t processors)
{
    int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE), before = socket_count;

    for (hwloc_obj_t core = NULL;
         (core = hwloc_get_next_obj_covering_cpuset_by_depth(topology, processors, depth, core));) {
        if (reserve(hwloc_bitmap_first(core->cpuset))) continue;
        cancel_from(before);
        return false;
    }
    return true;
}

void reservations_cancel(void)
{
    cancel_from(0);
}
