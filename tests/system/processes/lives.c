/* Ranks that enter and leave MPI each in its own way. */
#include "plays.h"

#include <pthread.h>

static MPI_Session open_session(void)
{
    MPI_Session session;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    return session;
}

/* The first `count` ranks talk. */
static void talk_in(MPI_Session session, int count)
{
    MPI_Group everyone, some;
    MPI_Comm comm;

    MPI_Group_from_session_pset(session, "mpi://WORLD", &everyone);
    MPI_Group_range_incl(everyone, 1, (int[][3]){{0, count - 1, 1}}, &some);
    MPI_Comm_create_from_group(some, "some", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    talk_to_all(comm);
    MPI_Comm_disconnect(&comm);
    MPI_Group_free(&some);
    MPI_Group_free(&everyone);
}

static void use_a_session(int talkers)
{
    MPI_Session session = open_session();

    if (talkers) talk_in(session, talkers);
    MPI_Session_finalize(&session);
}

static void use_the_world(void)
{
    open_world(MPI_THREAD_SINGLE);
    talk_to_all(WORLD);
    MPI_Finalize();
}

static void two_finish_before_the_third_begins(void)
{
    if (world_rank == 2) await_note("done");
    use_a_session(world_rank == 2 ? 0 : 2);
    if (world_rank == 0) leave_note("done");
}

static void the_third_never_uses_mpi(void)
{
    if (world_rank < 2) use_a_session(2);
}

static void one_begins_late(void)
{
    if (world_rank == 1) await_note("open");

    MPI_Session session = open_session();
    if (world_rank == 0) leave_note("open");
    talk_in(session, 3);
    MPI_Session_finalize(&session);
}

static void each_has_sessions_at_other_times(void)
{
    MPI_Session session;

    for (int i = 0; i < 3 && world_rank == 0; i++) use_a_session(1);
    if (world_rank == 1) session = open_session();
    use_the_world();
    if (world_rank == 1) MPI_Session_finalize(&session);
    if (world_rank == 2) use_a_session(0);
}

static void all_talk_before_during_and_after_the_world(void)
{
    use_a_session(3);
    open_world(MPI_THREAD_SINGLE);
    use_a_session(3);
    talk_to_all(WORLD);
    MPI_Finalize();
    use_a_session(3);
    if (world_rank < 2) use_a_session(2);
}

/* No handler runs at such an exit. */
static void exits_at_once_after_finalising(void)
{
    use_a_session(3);
    if (world_rank % 2) use_a_session(0);
    puts("finished");
    fflush(stdout);
    _exit(0);
}

static void a_freed_send_outlives_its_session(void)
{
    MPI_Session session = open_session();
    unsigned char *data = pattern_new(LONG_MESSAGE, world_rank);
    MPI_Request request;
    MPI_Group group;
    MPI_Comm comm;

    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    if (world_rank == 0) {
        MPI_Isend(data, LONG_MESSAGE, MPI_BYTE, 1, 0, comm, &request);
        MPI_Request_free(&request);
    } else if (world_rank == 1) {
        usleep(300000);
        MPI_Recv(data, LONG_MESSAGE, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
        expect_pattern(data, LONG_MESSAGE, 0);
    }
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
    free(data);
}

/* ---- A session that asks for more than the world has ---- */

static bool is_multiple(MPI_Session session)
{
    char level[MPI_MAX_INFO_VAL];
    int length = sizeof level, found;
    MPI_Info info;

    MPI_Session_get_info(session, &info);
    MPI_Info_get_string(info, "thread_level", &length, level, &found);
    MPI_Info_free(&info);
    return found && !strcmp(level, "MPI_THREAD_MULTIPLE");
}

static void *ask_for_more(void *is_granted)
{
    MPI_Session session = open_session();

    *(bool *)is_granted = is_multiple(session);
    MPI_Session_finalize(&session);
    return NULL;
}

static void threads_are_refused_beside_a_call(void)
{
    pthread_t thread;
    bool is_granted;

    open_world(MPI_THREAD_SERIALIZED);
    pthread_create(&thread, NULL, ask_for_more, &is_granted);
    pthread_join(thread, NULL);
    EXPECT(!is_granted);
    talk_to_all(WORLD);
    MPI_Finalize();
}

static void threads_are_granted_to_the_one_caller(void)
{
    bool is_granted;

    open_world(MPI_THREAD_FUNNELED);
    ask_for_more(&is_granted);
    EXPECT(is_granted);
    MPI_Finalize();
}

/* ---- Late ranks ---- */

static void pause_if(bool is_late)
{
    const char *seconds = getenv("SECONDS_LATE");

    if (is_late) sleep(seconds ? strtoul(seconds, NULL, 10) : 1);
}

static void one_is_late_at_both_ends(void)
{
    pause_if(world_rank == 1);
    open_world(MPI_THREAD_SINGLE);
    talk_to_all(WORLD);
    pause_if(world_rank == 0);
    MPI_Finalize();
}

PLAY_MAIN(CASE(two_finish_before_the_third_begins), CASE(the_third_never_uses_mpi), CASE(one_begins_late),
          CASE(each_has_sessions_at_other_times), CASE(all_talk_before_during_and_after_the_world),
          CASE(exits_at_once_after_finalising), CASE(a_freed_send_outlives_its_session),
          CASE(threads_are_refused_beside_a_call), CASE(threads_are_granted_to_the_one_caller),
          CASE(one_is_late_at_both_ends))
