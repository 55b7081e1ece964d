/* The costs of crowds and floods that real ranks can show. Rank 0 prints the one figure of the case that is named. */
#include "memory.h"

#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define MIB 1048576.0

enum { SECONDS_COMPUTING = 3 };

static int rank, size, word;
static const char *variant = "";

static bool is(const char *name)
{
    return !strcmp(variant, name);
}

static double processor_time(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void send_word(int to, int tag)
{
    MPI_Send(&word, 1, MPI_INT, to, tag, WORLD);
}

static void receive_word(int from, int tag)
{
    MPI_Recv(&word, 1, MPI_INT, from, tag, WORLD, MPI_STATUS_IGNORE);
}

static void talk_to_all(int bytes, int messages)
{
    char *out = calloc(2, bytes), *in = out + bytes;

    for (int distance = 1; distance < size; distance++) {
        for (int i = 0; i < messages; i++)
            MPI_Sendrecv(out, bytes, MPI_BYTE, (rank + distance) % size, 0, in, bytes, MPI_BYTE,
                         (rank + size - distance) % size, 0, WORLD, MPI_STATUS_IGNORE);
    }
    free(out);
    MPI_Barrier(WORLD);
}

/* ---- Memory, in MiB ---- */

static double few_peers(void)
{
    talk_to_all(4096, 100);
    return (double)memory_resident() / MIB;
}

/* Enough to go round any ring, and then what takes the way of long messages. */
static double all_pairs(void)
{
    double own, sum;

    talk_to_all(1024, 48);
    talk_to_all(100000, 1);
    own = (double)memory_share() / MIB;
    MPI_Reduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, WORLD);
    MPI_Barrier(WORLD);
    return sum / size;
}

/* Rank 0 takes the last sender's messages first, so it has to hold the others'. */
static double message_flood(void)
{
    enum { MESSAGES = 100000 };

    talk_to_all(4, 1);

    long before = memory_resident();
    if (rank == 0) sleep(SECONDS_COMPUTING);
    for (int sender = size - 1; sender > 0; sender--) {
        for (int i = 0; i < MESSAGES && rank == sender; i++) send_word(0, 0);
        for (int i = 0; i < MESSAGES && rank == 0; i++) receive_word(sender, 0);
    }
    return (double)(memory_peak() - before) / MIB;
}

static double window_flood(void)
{
    enum { RUNS = 128, RUN = 128, MOST_OPERATIONS = 600000 };
    static long source[2 * RUNS * RUN];
    MPI_Datatype strided;
    MPI_Win window;
    long *exposed;

    MPI_Type_vector(RUNS, RUN, 2 * RUN, MPI_LONG, &strided);
    MPI_Type_commit(&strided);
    MPI_Win_allocate(sizeof source, sizeof *source, MPI_INFO_NULL, WORLD, &exposed, &window);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    talk_to_all(4, 1);

    long before = memory_resident();
    double end = MPI_Wtime() + SECONDS_COMPUTING;
    if (rank) sleep(SECONDS_COMPUTING);
    for (int i = 0; rank == 0 && i < (is("strided") ? 4000 : MOST_OPERATIONS) && MPI_Wtime() < end; i++) {
        if (is("put")) MPI_Put(source, 1, MPI_LONG, 1, i % RUN, 1, MPI_LONG, window);
        if (is("accumulate")) MPI_Accumulate(source, 1, MPI_LONG, 1, 0, 1, MPI_LONG, MPI_SUM, window);
        if (is("strided")) MPI_Put(source, 1, strided, 1, 0, RUNS * RUN, MPI_LONG, window);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    return (double)(memory_peak() - before) / MIB;
}

/* ---- Times ---- */

/* The longest round trip with rank 2, in seconds, while rank 1 computes and has more sent to it than it can take. */
static double beside_a_flood(void)
{
    enum { MESSAGES = 4000, BYTES = 8192, TRIPS = 20 };
    static char flood[BYTES], ball[BYTES];
    static MPI_Request sends[MESSAGES];
    double longest = 0;

    talk_to_all(4, 1);
    if (rank == 1) sleep(SECONDS_COMPUTING);
    for (int i = 0; i < MESSAGES; i++) {
        if (rank == 0) MPI_Isend(flood, BYTES, MPI_BYTE, 1, 0, WORLD, &sends[i]);
        if (rank == 1) MPI_Recv(flood, BYTES, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < TRIPS && rank != 1; i++) {
        double start = MPI_Wtime();
        if (rank == 0) MPI_Send(ball, BYTES, MPI_BYTE, 2, 0, WORLD);
        MPI_Recv(ball, BYTES, MPI_BYTE, 2 - rank, 0, WORLD, MPI_STATUS_IGNORE);
        if (rank == 2) MPI_Send(ball, BYTES, MPI_BYTE, 0, 0, WORLD);
        longest = MAX(longest, MPI_Wtime() - start);
    }
    if (rank == 0) MPI_Waitall(MESSAGES, sends, MPI_STATUSES_IGNORE);
    return longest;
}

/* With more ranks than cores a poll yields, and the system call would hide the poll's own cost. */
static bool keeps_core;

int sched_yield(void)
{
    return keeps_core ? 0 : (int)syscall(SYS_sched_yield);
}

static double time_of_polls(void)
{
    double best = 1;

    keeps_core = true;
    for (int batch = 0; batch < 100; batch++) {
        double start = processor_time();
        for (int i = 0; i < 2000; i++) MPI_Iprobe(1, 1, WORLD, &(int){0}, MPI_STATUS_IGNORE);
        best = MIN(best, processor_time() - start);
    }
    keeps_core = false;
    return best;
}

/* Each rank speaks when it is spoken to, often enough to count as a busy neighbour. */
static double idle_poll(void)
{
    enum { WORDS = 100 };
    double times[2] = {1, 1};

    for (int other = 1; other < size; other++) {
        if (rank == 0) send_word(other, 0);
        if (rank == other) receive_word(0, 0);
        for (int i = 0; i < WORDS && rank == other; i++) send_word(0, 0);
        for (int i = 0; i < WORDS && rank == 0; i++) receive_word(other, 0);
        if (rank == 0 && (other == 1 || other == size - 1)) times[other > 1] = time_of_polls();
    }
    for (int other = 1; other < size && rank == 0; other++) send_word(other, 0);
    if (rank) receive_word(0, 0);
    return times[1] / times[0];
}

/* Ranks 1 and 2 each leave `count` messages at rank 0, which takes the later ones first. */
static double time_of_queue(int count)
{
    MPI_Request *sends = calloc(count, sizeof *sends);

    for (int sender = 1; sender <= 2; sender++) {
        for (int i = 0; i < count && rank == sender; i++) MPI_Isend(&word, 1, MPI_INT, 0, sender, WORLD, &sends[i]);
        if (rank == sender) send_word(0, 0);
        if (rank == 0) receive_word(sender, 0);
        MPI_Barrier(WORLD);
    }
    double start = processor_time();
    for (int i = count - 1; i >= 0 && rank && is("cancel"); i--) MPI_Cancel(&sends[i]);
    for (int sender = 2; sender && rank == 0 && !is("cancel"); sender--) {
        for (int i = 0; i < count; i++) {
            if (is("probe")) MPI_Iprobe(MPI_ANY_SOURCE, 3, WORLD, &(int){0}, MPI_STATUS_IGNORE);
            MPI_Recv(&(int){0}, 1, MPI_INT, is("any-source") ? MPI_ANY_SOURCE : sender,
                     is("any-tag") ? MPI_ANY_TAG : sender, WORLD, MPI_STATUS_IGNORE);
        }
    }
    double own_work = processor_time() - start;
    if (rank) MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
    MPI_Barrier(WORLD);
    free(sends);
    return is("cancel") ? processor_time() - start : own_work;
}

/* How much longer ten times the messages take. */
static double deep_queue(void)
{
    double few = 1e9, many = 1e9;

    keeps_core = is("probe") && rank == 0;
    for (int round = 0; round < 3; round++) {
        double times[] = {time_of_queue(500), time_of_queue(5000)};
        few = MIN(few, times[0]);
        many = MIN(many, times[1]);
    }
    return many / few;
}

/* A thread talks to its own rank, so that two of them need only two cores. */
static void *talk_to_self(void *comm)
{
    for (int i = 0, in; i < 1000000; i++)
        MPI_Sendrecv(&i, 1, MPI_INT, 0, 0, &in, 1, MPI_INT, 0, 0, *(MPI_Comm *)comm, MPI_STATUS_IGNORE);
    return NULL;
}

static double two_threads(void)
{
    double best[2] = {1e9, 1e9};
    MPI_Comm comms[2];
    pthread_t threads[2];

    for (int i = 0; i < 2; i++) MPI_Comm_dup(WORLD, &comms[i]);
    for (int round = 0; round < 10; round++) {
        double start = MPI_Wtime();
        for (int i = 0; i <= round % 2; i++) pthread_create(&threads[i], NULL, talk_to_self, &comms[i]);
        for (int i = 0; i <= round % 2; i++) pthread_join(threads[i], NULL);
        best[round % 2] = MIN(best[round % 2], MPI_Wtime() - start);
    }
    return best[1] / best[0];
}

static const struct {
    const char *name;
    double (*measure)(void);
} cases[] = {
    {"few-peers", few_peers},       {"all-pairs", all_pairs},           {"message-flood", message_flood},
    {"window-flood", window_flood}, {"beside-a-flood", beside_a_flood}, {"idle-poll", idle_poll},
    {"deep-queue", deep_queue},     {"two-threads", two_threads},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) != 0) continue;
        if (argc > 2) variant = argv[2];
        MPI_Init_thread(NULL, NULL, cases[i].measure == two_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &word);
        MPI_Comm_rank(WORLD, &rank);
        MPI_Comm_size(WORLD, &size);

        double figure = cases[i].measure();
        if (rank == 0) printf("%g\n", figure);
        return MPI_Finalize();
    }
    fprintf(stderr, "usage: crowded CASE [VARIANT], as bench/large-jobs runs it\n");
    return 2;
}
