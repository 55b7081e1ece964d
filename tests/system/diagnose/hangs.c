/* Jobs that are stuck, and jobs that only look so. They are written for four ranks or more. */
#include "scenes.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { NAP_MICROSECONDS = 400000 };

static int value;
static char *program;

static void receive(int source, int tag)
{
    MPI_Recv(&(int){0}, 1, MPI_INT, source, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* @receive */
}

static void send(int dest, int tag)
{
    MPI_Send(&value, 1, MPI_INT, dest, tag, MPI_COMM_WORLD);
}

/* ---- Stuck ---- */

static void ring(void)
{
    receive(next, 5);
}

static void long_sends(void)
{
    static char data[1 << 20];

    MPI_Send(data, sizeof data, MPI_CHAR, next, 3, MPI_COMM_WORLD); /* @long_send */
}

static void wrong_tag(void)
{
    if (rank == 0) send(1, 7);
    if (rank == 1) receive(0, 8);
}

static void many_calls(void)
{
    MPI_Request requests[2];
    MPI_Comm twin;

    MPI_Comm_dup(MPI_COMM_WORLD, &twin);
    MPI_Comm_set_name(twin, "twin");
    if (rank == 0) {
        MPI_Send(&value, 1, MPI_INT, 1, 1, twin);
        MPI_Sendrecv(&rank, 1, MPI_INT, 2, 9, &value, 1, MPI_INT, 1, 2, twin, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        MPI_Probe(0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 2) {
        MPI_Recv_init(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[0]);
        MPI_Start(&requests[0]);
        MPI_Issend(&rank, 1, MPI_INT, 3, 4, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitany(2, requests, &(int){0}, MPI_STATUS_IGNORE);
    } else {
        MPI_Ibarrier(twin, &requests[0]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
}

/* After so many, the ranks of a node meet in shared memory. */
static void collective(void)
{
    for (int i = 0; i < 40; i++) MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 3) receive(0, 1);
    MPI_Barrier(MPI_COMM_WORLD); /* @barrier */
}

static MPI_Win window(void)
{
    MPI_Win win;
    int *base;

    MPI_Win_allocate(sizeof *base, sizeof *base, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    MPI_Win_set_name(win, "halo");
    return win;
}

static void fence(void)
{
    MPI_Win win = window();

    if (rank == 3) receive(0, 1);
    for (int i = 0; i < 2; i++) MPI_Win_fence(0, win); /* @fence */
}

static void locks(void)
{
    MPI_Win win = window();

    for (int i = 0; i < 2; i++) {
        int target = (rank + i) % size;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win);
        MPI_Get(&value, 1, MPI_INT, target, 0, 1, MPI_INT, win);
        MPI_Win_flush(target, win);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void exposure(void)
{
    MPI_Win win = window();
    MPI_Group world, origin;

    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &next, &origin);
    MPI_Win_post(origin, 0, win);
    MPI_Win_wait(win); /* @wait */
}

static void *receive_in_thread(void *unused)
{
    receive(previous, 6);
    return NULL;
}

static void all_threads(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, receive_in_thread, NULL);
    MPI_Probe(next, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* ---- Collectives that do not match ---- */

/* In each, a rank waits to receive before it sends anything. */
static void other_call(void)
{
    if (rank == 0) MPI_Reduce(&rank, &value, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD); /* @reduce */
    if (rank != 0) MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);                  /* @bcast */
}

static void other_root(void)
{
    MPI_Bcast(&value, 1, MPI_INT, next, MPI_COMM_WORLD);
}

static void skipped_call(void)
{
    if (rank != 2) MPI_Barrier(MPI_COMM_WORLD); /* @skipped */
}

static void other_order(void)
{
    MPI_Comm comms[2] = {MPI_COMM_WORLD};

    MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
    MPI_Comm_set_name(comms[1], "twin");
    for (int i = 0; i < 2; i++) MPI_Barrier(comms[(i + (rank == 3)) % 2]);
}

static void other_form(void)
{
    MPI_Request request;

    if (rank != 1) MPI_Barrier(MPI_COMM_WORLD);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void missing_fence(void)
{
    MPI_Win win = window();

    MPI_Win_fence(0, win);
    if (rank != 1) MPI_Win_fence(0, win);
    MPI_Win_free(&win);
}

/* ---- Stuck, though nothing proves it ---- */

static void await_by_polling(int source, int tag)
{
    for (int found = 0; !found;) MPI_Iprobe(source, tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE); /* @iprobe */
    receive(source, tag);
}

static void polling(void)
{
    MPI_Request request;

    if (rank == 0) await_by_polling(next, 5);
    if (rank != 1) receive(next, 5);
    MPI_Irecv(&value, 1, MPI_INT, next, 5, MPI_COMM_WORLD, &request);
    for (int done = 0; !done; usleep(30000)) MPI_Testall(1, &request, &done, MPI_STATUSES_IGNORE); /* @testall */
}

/* A line of input sets the ring going. */
static void *send_on_demand(void *unused)
{
    while (rank == 0 && getchar() != EOF) send(previous, 5);
    while (rank) usleep(10000);
    return NULL;
}

static void idle_threads(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, send_on_demand, NULL);
    for (int round = 0; round < 2; round++) {
        receive(next, 5);
        if (rank) send(previous, 5);
        if (!rank) puts("round");
    }
    if (rank) pthread_cancel(thread);
    pthread_join(thread, NULL);
}

/* ---- Only slow ---- */

/* For twice as long as it takes to warn of a hang. */
static void work_long(void (*between)(void))
{
    for (double end = MPI_Wtime() + 3.5; MPI_Wtime() < end; between())
        for (double pause = MPI_Wtime() + 0.001; MPI_Wtime() < pause;) continue;
}

static void poll_once(void)
{
    MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
}

static void computing_between_polls(void)
{
    if (rank == 1) work_long(poll_once);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void do_nothing(void)
{
}

static void *work_then_send(void *unused)
{
    work_long(do_nothing);
    send(rank, 1);
    return NULL;
}

static void computing_thread(void)
{
    pthread_t thread;

    if (rank != 1) return;
    pthread_create(&thread, NULL, work_then_send, NULL);
    receive(rank, 1);
    pthread_join(thread, NULL);
}

/* On a node, this sends no packet. */
static void polling_between_accesses(void)
{
    MPI_Win win = window();

    MPI_Win_lock_all(0, win);
    for (double end = MPI_Wtime() + 3.5; rank == 1 && MPI_Wtime() < end; usleep(1000), poll_once()) {
        MPI_Put(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
        MPI_Win_flush(0, win);
    }
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

static void computing(void)
{
    for (int worker = 0; worker < size; worker += size - 1) {
        if (rank == worker) usleep(NAP_MICROSECONDS);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (rank == 1) usleep(NAP_MICROSECONDS); /* while the others are in MPI_Finalize */
}

/* Some answer the first round of the proof, their first word to rank 0, just as that one ends. */
static void staggered_end(void)
{
    if (rank) usleep(100000 + 2000 * rank);
}

static void *send_late(void *unused)
{
    usleep(NAP_MICROSECONDS);
    for (int dest = 0; dest < size; dest++) send(dest, 1);
    return NULL;
}

static void late_thread(void)
{
    pthread_t thread;

    if (rank == 2) pthread_create(&thread, NULL, send_late, NULL);
    receive(2, 1);
    if (rank == 2) pthread_join(thread, NULL);
}

static int query(void *state, MPI_Status *status)
{
    return MPI_SUCCESS;
}

static void *complete_late(void *request)
{
    usleep(NAP_MICROSECONDS);
    MPI_Grequest_complete(request);
    return NULL;
}

static void generalized_request(void)
{
    MPI_Request request;
    pthread_t thread;

    MPI_Grequest_start(query, NULL, NULL, NULL, &request);
    pthread_create(&thread, NULL, complete_late, request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    pthread_join(thread, NULL);
}

static void live_threads(void)
{
    late_thread();
    generalized_request();
}

static void slow_child(void)
{
    MPI_Comm other;

    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        MPI_Comm_spawn(program, (char *[]){"slow_child", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                       MPI_ERRCODES_IGNORE);
        if (rank == 0) MPI_Recv(&value, 1, MPI_INT, 0, 1, other, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    } else {
        usleep(NAP_MICROSECONDS);
        MPI_Send(&value, 1, MPI_INT, 0, 1, other);
    }
    MPI_Comm_disconnect(&other);
}

/* ---- For a report on request: rank 0 computes, rank 1 polls, and the others are blocked ---- */

static void mixture(void)
{
    MPI_Request request;

    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        puts("ready");
        for (;;) pause();
    }
    if (rank > 1) receive(0, 2);
    MPI_Irecv(&value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &request);
    for (int done = 0; !done; usleep(1000)) MPI_Test(&request, &done, MPI_STATUS_IGNORE); /* @test */
}

static void doze(void)
{
    if (sleep(1000)) exit(3); /* @doze */
}

static void read_a_line(void)
{
    if (getchar() != '\n') exit(3); /* @read */
}

static void spin(void)
{
    for (;;) continue; /* @spin */
}

/* Rank 0 goes on after a line of input. */
static void outside(void)
{
    void (*const pastimes[])(void) = {read_a_line, doze, spin, doze};

    MPI_Barrier(MPI_COMM_WORLD);
    puts("ready");
    pastimes[rank % 4](); /* @pastime */
    MPI_Abort(MPI_COMM_WORLD, 42);
}

/* Only one rank gets the signal. */
static void signal_to_one(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == size - 1) raise(SIGUSR2);
    receive(next, 5);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {SCENE(ring),
                                          SCENE(long_sends),
                                          SCENE(wrong_tag),
                                          SCENE(many_calls),
                                          SCENE(collective),
                                          SCENE(fence),
                                          SCENE(locks),
                                          SCENE(exposure),
                                          THREADED_SCENE(all_threads),
                                          SCENE(other_call),
                                          SCENE(other_root),
                                          SCENE(skipped_call),
                                          SCENE(other_order),
                                          SCENE(other_form),
                                          SCENE(missing_fence),
                                          SCENE(polling),
                                          THREADED_SCENE(idle_threads),
                                          SCENE(computing_between_polls),
                                          THREADED_SCENE(computing_thread),
                                          SCENE(polling_between_accesses),
                                          SCENE(outside),
                                          SCENE(computing),
                                          SCENE(staggered_end),
                                          THREADED_SCENE(live_threads),
                                          SCENE(slow_child),
                                          SCENE(mixture),
                                          SCENE(signal_to_one)};

    program = argv[0];
    return play_scene(argv[1], scenes, sizeof scenes / sizeof *scenes);
}
