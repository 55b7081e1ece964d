/* Runs the real library as the last node of a job of any size, or as all of a smaller one, and prints what each step
 * costs the first rank of that node. */
#include "memory.h"
#include "stand_ins.h"
#include "steps.h"

#include <mpi.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGEST_JOB = 1 << 20, MOST_REAL_RANKS = 4096 };

static struct {
    _Atomic long arrivals;
    _Atomic long segment_bytes; /* of the last node */
} * shared;

static int observed;

/* Callgrind counts from the one to the other. */
__attribute__((noinline)) void step_begins(void)
{
    __asm__ volatile("nop");
}

__attribute__((noinline)) void step_ends(void)
{
    __asm__ volatile("nop; nop");
}

/* A barrier of the real ranks that sends nothing, but serves those that are not there yet. */
static void meet(void)
{
    static long expected;

    expected += cast.size - cast.first_real;
    shared->arrivals++;
    for (int turn = 0; shared->arrivals < expected; turn++) {
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_SELF, &(int){0}, MPI_STATUS_IGNORE);
        usleep(turn < 50 ? 2000 * turn : 100000);
    }
    fabric_rouse();
}

static long node_packets(void)
{
    static MPI_T_pvar_session session;
    static MPI_T_pvar_handle handle;
    unsigned long long packets;
    int index;

    if (!session) {
        MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
        MPI_T_pvar_session_create(&session);
        if (MPI_T_pvar_get_index("shm_packets_sent", MPI_T_PVAR_CLASS_COUNTER, &index)) give_up("no packet counter");
        MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &(int){0});
        MPI_T_pvar_start(session, handle);
    }
    MPI_T_pvar_read(session, handle, &packets);
    return (long)packets;
}

static void take(const struct step *step)
{
    static long segments_before;
    struct demands before = demands;
    long on_node = node_packets(), allocated = memory_allocated();

    buffered_sends = 0;
    step_begins();
    step->take();
    step_ends();
    meet();
    allocated = memory_allocated() - allocated;
    if (cast.rank >= observed) shared->segment_bytes += memory_share_of_segments();
    meet();
    if (cast.rank == observed) {
        long segments = atomic_exchange(&shared->segment_bytes, 0) / (cast.size - observed);
        printf("%-10s %9ld %9ld %8ld %7ld %7ld %9ld %11ld %5ld %8ld\n", step->name, memory_resident(), allocated,
               segments - segments_before, node_packets() - on_node, demands.packets - before.packets,
               demands.bytes - before.bytes, demands.connections - before.connections,
               demands.pmix_calls - before.pmix_calls, buffered_sends);
        segments_before = segments;
    }
}

static const struct step *step_named(const char *name)
{
    for (const struct step *step = steps + 1; step->name; step++)
        if (!strcmp(step->name, name)) return step;
    return NULL;
}

/* The ranks end without MPI_Finalize, in which the absent ones would have to meet them. */
static _Noreturn void be_rank(int rank, char **names)
{
    launcher_start_rank(rank);
    take(steps);
    for (; *names; names++) take(step_named(*names));
    _exit(EXIT_SUCCESS);
}

static _Noreturn void refuse(void)
{
    fprintf(stderr, "usage: simulated [--all-real] RANKS PER_NODE [STEP...], with up to %d ranks and %d real ones\n",
            LARGEST_JOB, MOST_REAL_RANKS);
    fprintf(stderr, "The steps are");
    for (const struct step *step = steps + 1; step->name; step++) fprintf(stderr, " %s", step->name);
    fprintf(stderr, ".\n");
    exit(2);
}

static int number_in(const char *text)
{
    char *end = "";
    long number = text ? strtol(text, &end, 10) : 0;

    if (*end || number < 1 || number > LARGEST_JOB) refuse();
    return (int)number;
}

int main(int argc, char **argv)
{
    bool all_real = argc > 1 && !strcmp(argv[1], "--all-real");
    int status;

    argv += all_real;
    cast.size = number_in(argv[1]);
    cast.per_node = number_in(argv[2]);
    observed = (cast.size - 1) / cast.per_node * cast.per_node;
    cast.first_real = all_real ? 0 : observed;
    cast.owner = getpid();
    if (cast.size - cast.first_real > MOST_REAL_RANKS) refuse();
    for (char **name = argv + 3; *name; name++)
        if (!step_named(*name)) refuse();

    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    launcher_open();
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("step        resident allocated segments on-node packets     bytes connections  pmix buffered");
    if (cast.first_real == cast.size - 1) be_rank(observed, argv + 3);
    for (int rank = cast.first_real; rank < cast.size; rank++) {
        pid_t child = fork();
        if (child < 0) give_up("cannot fork");
        if (child) continue;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        be_rank(rank, argv + 3);
    }
    while (wait(&status) > 0)
        if (status) return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
