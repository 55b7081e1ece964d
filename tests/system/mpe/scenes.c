/* The parts of MPE that act outside the program: on files and on debuggers. */
#include "system/diagnose/scenes.h"

#include "support/expect.h"

#include <mpe.h>
#include <pthread.h>
#include <signal.h>

enum { OUTER = 1, OUTER_END, INNER, INNER_END, MARK, UNDESCRIBED };

static char **arguments;

/* ---- Logs ---- */

static void log_all(const int *events, size_t count)
{
    for (size_t i = 0; i < count; i++) MPE_Log_event(events[i], 0, NULL);
}

#define LOG(...) log_all((int[]){__VA_ARGS__}, sizeof(int[]){__VA_ARGS__} / sizeof(int))

static void *log_in_thread(void *unused)
{
    LOG(INNER, INNER_END);
    return NULL;
}

static void open_log(void)
{
    EXPECT_EQUAL(MPE_Init_log(), MPE_Log_OK);
    if (rank) return;
    MPE_Describe_state(OUTER, OUTER_END, "outer", "red:vlines3");
    MPE_Describe_state(INNER, INNER_END, "inner", "blue");
    MPE_Describe_event(MARK, "\"a\\\n\xff\xc3\xa9%s");
}

static void states(void)
{
    pthread_t thread;

    open_log();
    if (rank == 0) LOG(OUTER, INNER, INNER, INNER_END, INNER_END, OUTER_END);
    if (rank == 1) LOG(OUTER, INNER, OUTER_END, INNER_END);
    if (rank == 2) {
        LOG(INNER_END, UNDESCRIBED, OUTER);
        pthread_create(&thread, NULL, log_in_thread, NULL);
        pthread_join(thread, NULL);
    }
    if (rank == 3) {
        MPE_Log_event(MARK, -4, "a text that is too long to be kept whole");
        MPE_Log_event(OUTER, 1, "in");
        MPE_Log_event(OUTER_END, 2, "out");
    }
    EXPECT_EQUAL(MPE_Finish_log("states"), MPE_Log_OK);
}

static void arrows(void)
{
    open_log();
    for (int i = 0; i < 3; i++) {
        MPE_Log_send(next, i / 2, 8 + i);
        MPI_Barrier(MPI_COMM_WORLD);
        MPE_Log_receive(previous, i / 2, 8 + i);
        MPE_Log_send(MPI_PROC_NULL, 0, 8);
    }
    MPE_Finish_log("arrows");
}

static void lifetime(void)
{
    EXPECT_EQUAL(MPE_Initialized_logging(), 0);
    EXPECT_EQUAL(MPE_Log_get_event_number(), 500);
    EXPECT_EQUAL(MPE_Log_get_event_number(), 501);
    EXPECT_EQUAL(MPE_Start_log(), MPE_Log_NOT_INITIALIZED);
    EXPECT_EQUAL(MPE_Stop_log(), MPE_Log_NOT_INITIALIZED);
    EXPECT_EQUAL(MPE_Describe_state(1, 2, "early", "red"), MPE_Log_NOT_INITIALIZED);
    EXPECT_EQUAL(MPE_Describe_event(1, "early"), MPE_Log_NOT_INITIALIZED);
    LOG(10);

    MPE_Init_log();
    EXPECT_EQUAL(MPE_Initialized_logging(), 1);
    LOG(11);
    MPE_Stop_log();
    LOG(12);
    MPE_Start_log();
    MPE_Init_log();
    LOG(13);
    MPE_Finish_log("first");
    EXPECT_EQUAL(MPE_Initialized_logging(), 2);
    EXPECT_EQUAL(MPE_Finish_log("ignored"), MPE_Log_OK);

    MPE_Init_log();
    LOG(14);
    MPE_Finish_log("second");
    MPE_Init_log();
    EXPECT_EQUAL(MPE_Finish_log("nowhere/third"), MPE_Log_FILE_PROB);
}

/* ---- Output ---- */

static void redirection(void)
{
    printf("before ");
    MPE_IO_Stdout_to_file("out%d%s", 0600);
    printf("rank %d, ", rank);
    MPE_IO_Stdout_to_file("nowhere/out", 0600);
    puts("still");
}

/* ---- Misuse ---- */

static void end_without_begin(void)
{
    MPE_Seq_end(MPI_COMM_WORLD, 1);
}

static void empty_groups(void)
{
    MPE_Seq_begin(MPI_COMM_WORLD, 0);
}

/* ---- Debuggers ---- */

static volatile int evidence = 42;

static void make_a_mistake(void)
{
    if (rank == 1) EXPECT_ERROR(MPI_Send(NULL, 0, MPI_INT, 99, 0, MPI_COMM_WORLD), MPI_ERR_RANK);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) printf("the evidence is %d\n", evidence);
}

static void default_debugger(void)
{
    MPE_Errors_call_debugger(arguments[0], NULL, NULL);
    make_a_mistake();
}

static void named_debugger(void)
{
    MPE_Errors_call_debugger(arguments[0], arguments[2], NULL);
    make_a_mistake();
}

static void whole_command(void)
{
    MPE_Errors_call_debugger(arguments[0], "unused", arguments + 2);
    make_a_mistake();
}

static void in_xterm(void)
{
    MPE_Errors_call_dbx_in_xterm(arguments[0], NULL);
    make_a_mistake();
}

static void xdbx(void)
{
    if (rank == 1) MPE_Errors_call_xdbx(arguments[0], arguments[2]);
    make_a_mistake();
}

static void crash(void)
{
    MPE_Signals_call_debugger();
    if (rank == 1) raise(SIGBUS);
    if (rank == 1) raise(SIGBUS);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {THREADED_SCENE(states),
                                          SCENE(arrows),
                                          SCENE(lifetime),
                                          SCENE(redirection),
                                          SCENE(end_without_begin),
                                          SCENE(empty_groups),
                                          SCENE(default_debugger),
                                          SCENE(named_debugger),
                                          SCENE(whole_command),
                                          SCENE(in_xterm),
                                          SCENE(xdbx),
                                          SCENE(crash)};

    arguments = argv;
    return play_scene(argv[1], scenes, sizeof scenes / sizeof *scenes);
}
