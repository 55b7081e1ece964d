#include "core/events.h"

#include "base/clock.h"
#include "core/lane.h"

enum { QUEUE_LENGTH = 4096 };

unsigned events_wanted;

static struct event queue[QUEUE_LENGTH];
static unsigned recorded, taken;
static MPI_Count dropped[EVENT_KINDS];

/* All lanes have the one queue. */
void events_want(unsigned kinds)
{
    events_wanted = kinds;
    if (kinds) lanes_unite();
}

void event_record(enum event_kind kind, struct comm *comm, enum channel channel, int rank, int tag, MPI_Count bytes)
{
    if (channel != CHANNEL_USER || (comm && comm->errors_to)) return;
    if (recorded - taken == QUEUE_LENGTH) {
        dropped[kind]++;
        return;
    }

    int integer = object_handle_to_integer(comm ? object_handle(&comm->holder.object) : MPI_COMM_NULL);
    queue[recorded++ % QUEUE_LENGTH] = (struct event){kind, clock_now(), {bytes, integer, rank, tag}};
}

bool event_take(struct event *event)
{
    if (taken == recorded) return false;
    *event = queue[taken++ % QUEUE_LENGTH];
    return true;
}

MPI_Count events_take_dropped(enum event_kind kind)
{
    MPI_Count count = dropped[kind];

    dropped[kind] = 0;
    return count;
}
