#include "comm/session.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/settings.h"
#include "comm/memory_kinds.h"
#include "core/attribute.h"
#include "core/device.h"
#include "core/lifecycle.h"
#include "runtime/runtime.h"

#include <sched.h>
#include <unistd.h>

void send_buffer_flush_all(void);

static struct {
    struct comm *everyone; /* NULL while it is closed */
    int sessions;
    bool changing; /* a thread is opening or closing it, and may have let go of the lock */
    bool exiting;
    pid_t owner; /* a forked child inherits the exit handler, but is no part of the job */
} library;

struct session *world_session;
struct comm *parent_comm;

static struct comm *comm_of_range(uint32_t context, int first, int size)
{
    struct group *group = group_of_range(first, 1, size);
    struct comm *comm = comm_new(context, group, group);

    object_release(group);
    return comm;
}

static int close_library(void)
{
    library.changing = true;
    lifecycle_run_closing(library.everyone);
    object_release(library.everyone);
    library.everyone = NULL;

    int err = device_close();
    runtime_close();
    library.changing = false;
    return err;
}

/* Closing waits for the other ranks, which a process that is failing must not do. */
static void close_at_exit(int status, void *unused)
{
    if (status || library.owner != getpid()) return;

    bool locked = lock_acquire();
    library.exiting = true;
    if (library.everyone && !library.sessions && !library.changing) close_library();
    if (locked) lock_release();
}

static int open_library(void)
{
    int err = settings_load();

    if (!err) err = runtime_open();
    if (err) return err;
    if (!library.owner) settings_warn_of_unknown();
    err = device_open();
    if (err) return err;
    if (!library.owner) on_exit(close_at_exit, NULL);
    library.owner = getpid();
    library.everyone = comm_of_range(CONTEXT_JOB, 0, job.size);
    err = lifecycle_run_opened(library.everyone);
    return !err && settings.progress_thread ? device_start_progress_thread() : err;
}

static void destroy(struct object *object)
{
    struct session *session = (struct session *)object;

    object_release(session->send_buffer);
    holder_clear(&session->holder);
    free(session->memory_kinds);
    free(session);
}

int session_open(int thread_level, const char *memory_kinds, struct errhandler *errhandler, struct session **session)
{
    while (library.changing) UNLOCKED(sched_yield());
    if (!library.everyone) {
        library.changing = true;
        int err = open_library();
        library.changing = false;
        if (err) return err;
    }
    library.sessions++;
    *session = NEW(struct session);
    holder_init(&(*session)->holder, OBJECT_SESSION, destroy, errhandler);
    (*session)->thread_level = thread_level;
    (*session)->memory_kinds = memory_kinds_granted(memory_kinds);
    return MPI_SUCCESS;
}

int session_close(struct session *session, bool for_good)
{
    if (library.sessions == 1) {
        send_buffer_flush_all();
        device_drain();
    }
    session->holder.object.kind = OBJECT_INTERNAL; /* its groups may keep it, but its handle is dead */
    object_release(session);
    return --library.sessions == 0 && (for_good || library.exiting) ? close_library() : MPI_SUCCESS;
}

int sessions_open(void)
{
    return library.sessions;
}

static void predefine(MPI_Comm handle, const char *name, struct comm *comm)
{
    object_predefine(&comm->holder.object, handle);
    name_assign(comm->holder.name, name);
    holder_set_errhandler(&comm->holder, world_session->holder.errhandler);
}

void world_create(struct session *session)
{
    world_session = session;
    predefine(MPI_COMM_WORLD, "MPI_COMM_WORLD", comm_of_range(CONTEXT_WORLD, 0, job.size));
    predefine(MPI_COMM_SELF, "MPI_COMM_SELF", comm_of_range(CONTEXT_SELF, job.rank, 1));
}

static void withdraw(MPI_Comm handle)
{
    struct holder *holder = object_of(handle, OBJECT_COMM);

    attributes_discard(&holder->object, &holder->attributes);
    predefined_objects[(uintptr_t)handle] = NULL; /* requests that were never completed may keep the object */
    object_release(holder);
}

void world_destroy(void)
{
    withdraw(MPI_COMM_WORLD);
    withdraw(MPI_COMM_SELF);
    world_session = NULL;
}
