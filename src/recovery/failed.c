/* What a program may ask about a communicator's dead. */
#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "recovery/deaths.h"
#include "recovery/recovery.h"
#include "runtime/runtime.h"

#define NEWS_PATIENCE SECOND

static bool expects_news(struct comm *comm)
{
    deaths_review(comm);
    return error_class_of(comm->collective_failure) == MPIX_ERR_PROC_FAILED && !plight_of(comm)->failed_count;
}

/* An error may reach the program before the news of the death that caused it has been read, or has even come. */
static struct plight *latest_plight(struct comm *comm)
{
    struct waiter waiter = {.purpose = "news of a death"};

    device_poll();
    runtime_poll();
    for (int64_t start = clock_now(); expects_news(comm) && clock_now() - start < NEWS_PATIENCE;) device_block(&waiter);
    return plight_of(comm);
}

struct group *comm_failed_group(struct comm *comm, bool only_acknowledged)
{
    const struct plight *plight = only_acknowledged ? plight_of(comm) : latest_plight(comm);
    int count = only_acknowledged ? plight->acknowledged : plight->failed_count, *processes = NEW_ARRAY(int, count);

    for (int i = 0; i < count; i++) processes[i] = member_process(comm, plight->failed[i]);

    struct group *group = group_of_processes(processes, count);
    if (count) group->session = object_retain(comm->session);
    free(processes);
    return group;
}

int comm_acknowledge(struct comm *comm, int count)
{
    const struct plight *plight = latest_plight(comm);

    deaths_acknowledge(comm, MAX(plight->acknowledged, MIN(count, plight->failed_count)));
    return plight->acknowledged;
}
