#include "comm/session.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/settings.h"
#include "base/text.h"
#include "comm/dynamic.h"
#include "comm/memory_kinds.h"
#include "core/deputy.h"
#include "core/device.h"
#include "core/lifecycle.h"
#include "core/send_buffer.h"
#include "object/attribute.h"
#include "runtime/runtime.h"

#include <sched.h>
#include <unistd.h>

static struct {
    struct comm *everyone; /* NULL until the first session */
    int sessions, sessions_ever;
    bool changing;      /* a thread is entering or leaving MPI, and may have let go of the lock */
    bool has_parted;    /* from the job, in MPI_Finalize */
    bool left_with_job; /* and that was the last that it did in MPI */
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

static void close_library(void)
{
    if (!library.has_parted) {
        lifecycle_run_closing(library.everyone, false);
        device_leave();
    }
    object_release(library.everyone);
    library.everyone = NULL;
    comms_bury();
    device_close(!library.left_with_job);
}

/* Closing may wait for other ranks, which a process that is failing must not do. */
static void close_at_exit(int status, void *unused)
{
    if (library.owner != getpid()) return;
    deputy_close(); /* before libfabric is unloaded */
    if (status) return;

    int held = lock_switch(LOCK_WHOLE);
    library.exiting = true;
    if (library.everyone && !library.sessions && !library.changing) close_library();
    lock_switch(held);
}

static void describe(void)
{
    char *transports = device_describe_transports(), *binding = runtime_describe_binding();

    log_message("%s; %s", transports, binding);
    free(transports);
    free(binding);
}

static int open_library(int thread_level)
{
    if (!library.owner) settings_warn_of_unknown();

    int err = device_open(thread_level == MPI_THREAD_MULTIPLE);
    if (err) return err;
    if (!library.owner) on_exit(close_at_exit, NULL);
    library.owner = getpid();
    library.has_parted = false;
    library.everyone = comm_of_range(CONTEXT_JOB, 0, job.size);
    return lifecycle_run_opened(library.everyone);
}

static int enter(int thread_level)
{
    int err = library.everyone ? MPI_SUCCESS : settings_load();

    library.changing = true;
    if (!err) err = runtime_open();
    if (!err && !library.everyone) err = open_library(thread_level);
    if (!err) err = deputy_open();
    library.changing = library.left_with_job = false;
    return err;
}

/* A program that has used no session of its own is not expected back by other jobs. */
static int leave(bool with_job)
{
    int err = MPI_SUCCESS;

    library.changing = true;
    deputy_close();
    if (with_job)
        err = device_part_from_job(true);
    else
        device_leave();
    if (with_job && library.sessions_ever == 1) device_leave_strangers();
    library.left_with_job = with_job;
    if (library.exiting) close_library();
    runtime_close();
    library.changing = false;
    return err;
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

    int err = library.sessions ? MPI_SUCCESS : enter(thread_level);
    if (err) return err;
    library.sessions++;
    library.sessions_ever++;
    *session = NEW(struct session);
    holder_init(&(*session)->holder, OBJECT_SESSION, destroy, errhandler);
    (*session)->thread_level = thread_level;
    (*session)->memory_kinds = memory_kinds_granted(memory_kinds ? memory_kinds : job.memory_kinds);
    return MPI_SUCCESS;
}

static int close_session(struct session *session, bool is_worlds)
{
    int err = send_buffer_flush(session->send_buffer), leaving_err = MPI_SUCCESS;

    if (library.sessions == 1 || is_worlds) send_buffer_flush_all();
    session->holder.object.kind = OBJECT_INTERNAL; /* its groups may keep it, but its handle is dead */
    object_release(session);
    comms_bury();
    if (is_worlds) {
        lifecycle_run_closing(library.everyone, library.sessions > 1);
        library.has_parted = true;
    }
    if (is_worlds && library.sessions > 1) {
        leaving_err = device_part_from_job(false);
        is_worlds = false;
    }
    if (!--library.sessions) leaving_err = leave(is_worlds);
    return err ? err : leaving_err;
}

int session_close(struct session *session)
{
    return close_session(session, false);
}

void session_describe_once(void)
{
    static bool has_described;

    if (settings.verbose && !has_described) describe();
    has_described = true;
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
    int err = device_meet_job(library.sessions > 1);

    if (!err) err = lifecycle_run_met(library.everyone);
    if (err) return err;
    session_describe_once();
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

int world_destroy(void)
{
    struct session *session = world_session;

    withdraw(MPI_COMM_WORLD);
    withdraw(MPI_COMM_SELF);
    if (parent_comm) attributes_discard(&parent_comm->holder.object, &parent_comm->holder.attributes);
    object_release(parent_comm);
    parent_comm = NULL;
    world_session = NULL;
    return close_session(session, true);
}
