#include "comm/session.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/settings.h"
#include "base/text.h"
#include "comm/dynamic.h"
#include "comm/memory_kinds.h"
#include "core/device.h"
#include "core/lifecycle.h"
#include "core/send_buffer.h"
#include "object/attribute.h"
#include "runtime/runtime.h"

#include <sched.h>
#include <unistd.h>

static struct {
    struct comm *everyone; /* NULL while it is closed */
    int sessions;
    bool changing; /* a thread is opening or closing it, and may have let go of the lock */
    bool exiting;
    pid_t owner; /* a forked child inherits the exit handler, but is no part of the job */
} library;

struct session *world_session;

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
    (*session)->memory_kinds = memory_kinds_granted(memory_kinds ? memory_kinds : job.memory_kinds);
    return MPI_SUCCESS;
}

int session_close(struct session *session, bool for_good)
{
    int err = send_buffer_flush(session->send_buffer);

    if (library.sessions == 1) {
        send_buffer_flush_all();
        device_drain();
    }
    session->holder.object.kind = OBJECT_INTERNAL; /* its groups may keep it, but its handle is dead */
    object_release(session);

    int closing_err = --library.sessions == 0 && (for_good || library.exiting) ? close_library() : MPI_SUCCESS;
    return err ? err : closing_err;
}

void job_learn(void)
{
    if (!job.size && !settings_load() && !runtime_open()) runtime_close();
}

int sessions_open(void)
{
    return library.sessions;
}

static const struct {
    int level;
    const char *name;
} thread_levels[] = {{MPI_THREAD_SINGLE, "MPI_THREAD_SINGLE"},
                     {MPI_THREAD_FUNNELED, "MPI_THREAD_FUNNELED"},
                     {MPI_THREAD_SERIALIZED, "MPI_THREAD_SERIALIZED"},
                     {MPI_THREAD_MULTIPLE, "MPI_THREAD_MULTIPLE"}};

const char *thread_level_name(int level)
{
    for (size_t i = 0; i < COUNT_OF(thread_levels); i++)
        if (thread_levels[i].level == level) return thread_levels[i].name;
    return NULL;
}

int thread_level_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(thread_levels); i++)
        if (text_find_choice(name, thread_levels[i].name) == 0) return thread_levels[i].level;
    return MPI_UNDEFINED;
}

static void predefine(MPI_Comm handle, const char *name, struct comm *comm, struct errhandler *errhandler)
{
    object_predefine(&comm->holder.object, handle);
    name_assign(comm->holder.name, name);
    holder_set_errhandler(&comm->holder, errhandler);
}

int world_create(struct session *session, struct errhandler *errhandler)
{
    world_session = session;
    predefine(MPI_COMM_WORLD, "MPI_COMM_WORLD", comm_of_range(CONTEXT_WORLD, 0, job.size), errhandler);
    predefine(MPI_COMM_SELF, "MPI_COMM_SELF", comm_of_range(CONTEXT_SELF, job.rank, 1), errhandler);
    return comm_connect_to_parents(object_of(MPI_COMM_WORLD, OBJECT_COMM));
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
    if (parent_comm) attributes_discard(&parent_comm->holder.object, &parent_comm->holder.attributes);
    object_release(parent_comm);
    parent_comm = NULL;
    world_session = NULL;
}
