/* Starting and ending, in the world model and in the sessions model. */
#include "api/entry.h"
#include "api/info_env.h"
#include "base/memory.h"
#include "base/settings.h"
#include "comm/memory_kinds.h"
#include "comm/session.h"
#include "diagnose/rescue.h"
#include "diagnose/site.h"
#include "diagnose/threads.h"
#include "object/attribute.h"
#include "runtime/runtime.h"

#include <pthread.h>

static enum { WORLD_AHEAD, WORLD_OPEN, WORLD_FINALIZED } world_state;
static pthread_t main_thread;
static int lone_level;    /* that of the session which was opened while there was no other */
static bool lock_is_kept; /* every call that is in progress holds the lock */

/* A call that began without the lock cannot be made to take it. So sharing can begin only while there is none. */
static bool can_share_library(void)
{
    bool is_the_one_caller = lone_level <= MPI_THREAD_FUNNELED && pthread_equal(pthread_self(), main_thread);

    return lock_is_kept || !sessions_open() || (!(entry_guards & GUARD_THREADS) && is_the_one_caller) ||
           threads_count_programs() == 1;
}

/* Different threads may use different sessions at once, whatever their levels. */
static int open_at_level(int *level, const char *memory_kinds, struct errhandler *errhandler, struct session **session)
{
    bool can_share = can_share_library();

    if (!can_share) *level = MIN(*level, MPI_THREAD_SERIALIZED);

    int err = session_open(*level, memory_kinds, errhandler, session);
    if (err) return err;
    if (*level == MPI_THREAD_MULTIPLE || settings.progress_thread == DEPUTY_ON || sessions_open() > 1) {
        entry_set_guard(GUARD_THREADS, true);
        lock_is_kept = can_share;
    }
    if (sessions_open() == 1) {
        main_thread = pthread_self();
        lone_level = *level;
    }
    return MPI_SUCCESS;
}

static void admit_calls(void)
{
    info_env_update();
    entry_set_guard(GUARD_CLOSED, false);
}

static int after_closing(int err)
{
    if (!sessions_open()) entry_set_guard(GUARD_CLOSED, true);
    return err;
}

int api_init_thread(int *argc, char ***argv, int required, int *provided)
{
    struct session *session;

    if (world_state != WORLD_AHEAD)
        return error_new(MPI_ERR_OTHER, "MPI has been initialised before\n"
                                        "Ask MPI_Initialized first, or use sessions, which can be opened many times.");
    if (!thread_level_name(required))
        return error_new(MPI_ERR_ARG, "required is %d, which is no thread level\nUse an MPI_THREAD_ constant.",
                         required);

    int err = open_at_level(&required, NULL, errhandler_predefined(MPI_ERRORS_ARE_FATAL), &session);
    if (err) return err;
    err = world_create(session, errhandler_initial());
    if (!world_session) return err;
    world_state = WORLD_OPEN;
    main_thread = pthread_self();
    admit_calls();
    *provided = required;
    return err;
}

int api_init(int *argc, char ***argv)
{
    int provided;

    return api_init_thread(argc, argv, MPI_THREAD_SINGLE, &provided);
}

int api_finalize(void)
{
    struct holder *self = object_of(MPI_COMM_SELF, OBJECT_COMM);

    if (!world_session) return error_new(MPI_ERR_OTHER, "MPI_Init has not been called, or MPI_Finalize has");

    int err = attributes_delete_all(&self->object, &self->attributes);
    if (err) return err;
    err = after_closing(world_destroy());
    world_state = WORLD_FINALIZED;
    return err;
}

static int open_session(MPI_Info info, struct errhandler *errhandler, struct session **session)
{
    struct info *hints;
    int err = check_hints(info, &hints);

    if (err) return err;

    const char *wanted = info_get(hints, "thread_level");
    int level = wanted ? thread_level_named(wanted) : MPI_THREAD_MULTIPLE;
    if (level == MPI_UNDEFINED)
        return error_new(MPI_ERR_INFO_VALUE, "thread_level is \"%.100s\"\nName a level, such as MPI_THREAD_MULTIPLE.",
                         wanted);
    err = open_at_level(&level, info_get(hints, MEMORY_KINDS), errhandler, session);
    if (err) return err;
    session_describe_once();
    admit_calls();
    return MPI_SUCCESS;
}

int api_session_init(MPI_Info info, MPI_Errhandler errhandler_handle, MPI_Session *handle)
{
    struct errhandler *errhandler;
    struct session *session;
    int err = check_errhandler(errhandler_handle, OBJECT_SESSION, &errhandler);

    if (err) return err;
    err = open_session(info, errhandler, &session);
    *handle = err ? MPI_SESSION_NULL : object_handle(&session->holder.object);
    return err;
}

int api_session_finalize(MPI_Session *handle)
{
    struct session *session;
    int err = check_handle(*handle, OBJECT_SESSION, "session", &session);

    if (err) return err;
    *handle = MPI_SESSION_NULL;
    return after_closing(session_close(session));
}

int api_initialized(int *flag)
{
    *flag = world_state != WORLD_AHEAD;
    return MPI_SUCCESS;
}

int api_finalized(int *flag)
{
    *flag = world_state == WORLD_FINALIZED;
    return MPI_SUCCESS;
}

int api_query_thread(int *provided)
{
    if (world_session)
        *provided = world_session->thread_level;
    else
        *provided = entry_guards & GUARD_THREADS ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED;
    return MPI_SUCCESS;
}

int api_is_thread_main(int *flag)
{
    *flag = pthread_equal(pthread_self(), main_thread) != 0;
    return MPI_SUCCESS;
}

int api_abort(MPI_Comm comm, int code)
{
    rescue_from_any_thread();
    runtime_abort(code, site_add_callers(memory_format("the program called MPI_Abort with the code %d", code)));
}
