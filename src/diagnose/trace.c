#include "diagnose/trace.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "diagnose/timeline.h"
#include "runtime/runtime.h"

static struct timeline timeline;
static FILE *file;
static char *path;

int trace_open(const struct courier *courier)
{
    if (!*settings.trace) return MPI_SUCCESS;

    /* A spawned job inherits the setting, and must leave its parent's file alone. */
    free(path);
    path = job.spawned ? memory_format("%s.%08x.json", settings.trace, job.id) : memory_format("%s", settings.trace);
    if (job.rank == 0 && !(file = fopen(path, "we")))
        return error_new(MPI_ERR_IO, "cannot write the timeline to %s: %m\nName another file in WEFT_TRACE.", path);
    timeline_own_thread();
    timeline_open(&timeline, courier, "bytes", settings.trace_limit,
                  call_in_view() ? current_call->start : clock_now());
    return MPI_SUCCESS;
}

int trace_read_clocks(void)
{
    return timeline.courier ? timeline_read_clocks(&timeline) : MPI_SUCCESS;
}

void trace_close(void)
{
    if (!timeline.courier) return;
    if (call_in_view()) trace_call(current_call, clock_now());
    timeline_close(&timeline, file, path);
    file = NULL;
}

void trace_call(const struct call *call, int64_t end)
{
    if (!timeline.courier) return;
    timeline_add(&timeline, &(struct event){EVENT_SLICE, timeline_own_thread(), call->start, end - call->start,
                                            call->name, .value = call->bytes});
}

static void add_arrow_end(int kind, int process, int tag, uint32_t number, MPI_Count bytes)
{
    if (!timeline.courier || process >= job.size) return;
    timeline_add(&timeline, &(struct event){kind, timeline_own_thread(), clock_now(), 0, "message", bytes,
                                            .arrow = {process, tag, number}});
}

void trace_send(const struct request *send, int process)
{
    add_arrow_end(EVENT_ARROW_TAIL, process, send->partner.tag, send->number, buffer_size(&send->data));
}

void trace_match(const struct incoming *message)
{
    add_arrow_end(EVENT_ARROW_HEAD, message->process, message->tag, message->number, message->bytes);
}
