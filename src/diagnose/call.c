#include "diagnose/call.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/settings.h"
#include "diagnose/checks/check.h"
#include "diagnose/crash.h"
#include "diagnose/program/errand.h"
#include "diagnose/races/window_checks.h"
#include "diagnose/rescue.h"
#include "diagnose/threads.h"
#include "diagnose/trace.h"

_Thread_local struct call *current_call;
bool calls_are_observed;

static _Thread_local bool has_opened_library;

static void start_observing(struct call *call)
{
    *call = (struct call){call->outer, call->name, call->procedure, .is_observed = true, .start = clock_now()};
}

/* Below MPI_THREAD_MULTIPLE, the lock does not keep a call that any thread may make apart from the others. */
void call_observe(struct call *call, bool anytime)
{
    if (anytime && !threads_share_library && !has_opened_library) return;
    start_observing(call);
    trace_enter(call);
    if (!settings.check || anytime) return;
    thread_level_check_entry(call);
    handles_begin_call(call);
    held_sends_expire(call->start);
}

void call_observe_opening(struct call *call)
{
    start_observing(call);
    call->opens = has_opened_library = true;
    threads_begin_marking();
    errands_open();
    if (!settings_load()) rescue_note_signals();
    if (!settings_load() && settings.backtrace) crashes_catch();
}

void call_conclude(struct call *call)
{
    if (call->opens) threads_end_marking();
    if (calls_are_observed && settings.check) {
        handles_settle(call);
        window_checks_conclude(call);
    }
    trace_call(call, clock_now());
    if (!settings.check) return;
    free(call->checks.claims);
    parts_clear(&call->checks.parts);
    thread_level_check_exit(call);
}

struct call *call_in_view(void)
{
    return current_call && current_call->is_observed ? current_call : NULL;
}

struct buffer call_buffer(const void *address, MPI_Count count, MPI_Datatype handle)
{
    struct datatype *type = object_of(handle, OBJECT_DATATYPE);
    MPI_Count bytes;

    if (!type || !type->committed || count < 0 || __builtin_mul_overflow(count, type->size, &bytes))
        return (struct buffer){0};
    return (struct buffer){(void *)address, count, type};
}

void call_sends(struct call *call, const void *address, MPI_Count count, MPI_Datatype type, int dest)
{
    if (dest != MPI_PROC_NULL) call->sent = call_buffer(address, count, type);
}

void call_receives(struct call *call, const void *address, MPI_Count count, MPI_Datatype type, int source)
{
    if (source != MPI_PROC_NULL) call->received = call_buffer(address, count, type);
}

void call_moves(struct call *call, MPI_Count count, MPI_Datatype type)
{
    struct buffer data = call_buffer(NULL, count, type);

    if (data.type) call->bytes = buffer_size(&data);
}
