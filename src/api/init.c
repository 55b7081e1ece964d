/* Starting and ending, in the world model and in the sessions model. */
#include "api/entry.h"
#include "base/memory.h"
#include "base/settings.h"
#include "comm/session.h"
#include "core/attribute.h"
#include "runtime/runtime.h"

#include <pthread.h>

static enum { WORLD_AHEAD, WORLD_OPEN, WORLD_FINALIZED } world_state;
static pthread_t main_thread;
static bool program_uses_sessions;

/* Different threads may use different sessions at once, whatever their levels. */
static void guard_for(int thread_level)
{
    if (thread_level == MPI_THREAD_MULTIPLE || settings.progress_thread || sessions_open() > 1)
        entry_set_guard(GUARD_THREADS, true);
    entry_set_guard(GUARD_CLOSED, false);
}

static int close_session(struct session *session, bool for_good)
{
    int err = session_close(session, for_good);

    if (!sessions_open()) entry_set_guard(GUARD_CLOSED, true);
    return err;
}

int api_init_thread(int *argc, char ***argv, int required, int *provided)
{
    struct session *session;

    if (world_state != WORLD_AHEAD)
        return error_new(MPI_ERR_OTHER, "MPI has been initialised before\n"
                                        "Ask MPI_Initialized first, or use sessions, which can be opened many times.");
    if (required != MPI_THREAD_SINGLE && required != MPI_THREAD_FUNNELED && required != MPI_THREAD_SERIALIZED &&
        required != MPI_THREAD_MULTIPLE)
        return error_new(MPI_ERR_ARG, "required is %d, which is no thread level\nUse an MPI_THREAD_ constant.",
                         required);

    int err = session_open(required, NULL, errhandler_initial(), &session);
    if (err) return err;
    world_create(session);
    world_state = WORLD_OPEN;
    main_thread = pthread_self();
    guard_for(required);
    *provided = required;
    return MPI_SUCCESS;
}

int api_init(int *argc, char ***argv)
{
    int provided;

    return api_init_thread(argc, argv, MPI_THREAD_SINGLE, &provided);
}

int api_finalize(void)
{
    struct session *session = world_session;
    struct holder *self = object_of(MPI_COMM_SELF, OBJECT_COMM);

    if (!session) return error_new(MPI_ERR_OTHER, "MPI_Init has not been called, or MPI_Finalize has");

    int err = attributes_delete_all(&self->object, &self->attributes);
    if (err) return err;
    world_destroy();
    err = close_session(session, !program_uses_sessions);
    world_state = WORLD_FINALIZED;
    return err;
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
    runtime_abort(code, memory_format("the program called MPI_Abort with the code %d", code));
}
