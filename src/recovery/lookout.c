#include "recovery/lookout.h"

#include "recovery/deaths.h"
#include "runtime/runtime.h"

enum { MOST_WATCHED = 256 };

static void give_up_node_of(int rank)
{
    int node = layout_node_of(&job.nodes, rank);

    if (node == layout_node_of(&job.nodes, job.rank)) return;
    for (int i = 0; i < layout_node_size(&job.nodes, node); i++)
        runtime_report_loss(device_identity_of(layout_member(&job.nodes, node, i)));
}

void lookout_check(int process)
{
    if (!device_check_on(process) && process < job.size) give_up_node_of(process);
}

/* It watches one more for each that is dead, so that the loss of many in a row is found in a few steps. A process of
 * another job is greeted, which makes it say farewell if it ends in good order. */
void lookout_watch(struct comm *comm)
{
    int self = member_self(comm), size = members_count(comm), wanted = 1;

    for (int ahead = 1, watched = 0; ahead < size && watched < MIN(wanted, MOST_WATCHED); ahead++) {
        int process = member_process(comm, (self + ahead) % size);

        if (device_lost(device_first_lane(), process)) {
            wanted += device_is_dead(process);
            continue;
        }
        if (process >= job.size && !device_is_connected(process))
            post_send(process, SUBJECT_GREETING, NULL, 0, NULL, 0);
        if (process >= job.size || !comm_has_strangers(comm)) lookout_check(process);
        watched++;
    }
}
