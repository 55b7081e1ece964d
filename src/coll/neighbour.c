/* The neighbourhood collectives: one round, with a message along each edge. */
#include "coll/build.h"

#include "object/topology.h"

void build_neighbourhood(struct schedule *schedule, const struct collective *call, const struct team *team)
{
    const struct topology *topology = call->comm->topology;

    for (int i = 0; i < topology->out.count; i++) {
        if (topology->out.ranks[i] == MPI_PROC_NULL) continue;
        schedule_send(schedule, team, topology->out.ranks[i],
                      call->kind == COLL_NEIGHBOR_ALLGATHER ? call->send.first : blocks_at(&call->send, i));
    }

    /* What is sent down arrives from above. That decides the matching when both neighbours are the same rank. */
    for (int i = 0; i < topology->in.count; i++) {
        int edge = topology_is_cartesian(topology) ? i ^ 1 : i;

        if (topology->in.ranks[edge] != MPI_PROC_NULL)
            schedule_receive(schedule, team, topology->in.ranks[edge], blocks_at(&call->receive, edge));
    }
    schedule_wait(schedule);
}
