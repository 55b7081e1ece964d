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

/* Each thread's outermost call, which is the last on its track if the job is cut short. */
static struct list open_calls = LIST_INITIALIZER(open_calls);
static _Thread_local struct open_call {
    struct list link;
    const struct call *call;
    int thread;
} own_call;

int trace_open(const struct courier *courier)
{
    if (!*settings.trace) return MPI_SUCCESS;

    /* A spawned job inherits the setting, and must leave its parent's file alone. */
    free(path);
    path = job.spawned ? memory_format("%s.%08x.json", settings.trace, job.id) : memory_format("%s", settings.trace);
    if (job.rank == 0 && !(file = fopen(path, "we")))
        return error_new(MPI_ERR_IO, "cannot write the timeline to %s: %m\nName another file in WEFT_TRACE.", path);
    if (file) timeline_reserve_file(file);
    timeline_own_thread();
    timeline_open(&timeline, courier, "bytes", settings.trace_limit,
                  call_in_view() ? current_call->start : clock_now());
    return MPI_SUCCESS;
}

int trace_read_clocks(void)
{
    return timeline.courier ? timeline_read_clocks(&timeline) : MPI_SUCCESS;
}

static void add_call(const struct call *call, int thread, int64_t end)
{
    timeline_add(&timeline, &(struct event){EVENT_SLICE, thread, call->start, end - call->start, call->name,
                                            .value = call->bytes});
}

void trace_close(const struct courier *courier)
{
    if (!timeline.courier) return;
    list_for_each(link, &open_calls) {
        const struct open_call *open = CONTAINER_OF(link, struct open_call, link);
        add_call(open->call, open->thread, clock_now());
    }
    timeline.courier = courier;
    timeline_close(&timeline, file, path);
    file = NULL;
}

void trace_enter(const struct call *call)
{
    if (!timeline.courier || own_call.call) return;
    own_call = (struct open_call){.call = call, .thread = timeline_own_thread()};
    list_append(&open_calls, &own_call.link);
}

void trace_call(const struct call *call, int64_t end)
{
    if (own_call.call == call) {
        list_remove(&own_call.link);
        own_call.call = NULL;
    }
    if (timeline.courier) add_call(call, timeline_own_thread(), end);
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
