/* Jobs that end in an error or a crash. */
#include "scenes.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int *volatile nowhere;
static int values[4];

/* ---- Errors ---- */

static inline __attribute__((always_inline)) void send_to(int dest)
{
    MPI_Send(values, 1, MPI_INT, dest, 0, MPI_COMM_WORLD); /* @send */
}

static void bad_rank(void)
{
    send_to(size); /* @bad_rank */
}

static void *send_to_bad_rank(void *unused)
{
    bad_rank();
    return NULL;
}

static void small_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    pthread_create(&thread, &attributes, send_to_bad_rank, NULL);
    pthread_join(thread, NULL);
}

static void truncation(void)
{
    if (rank == 0) MPI_Send(values, 2, MPI_INT, 1, 0, MPI_COMM_WORLD);
    if (rank == 1) MPI_Recv(values, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* @truncation */
}

static void late(void)
{
    MPI_Finalize();
    MPI_Barrier(MPI_COMM_WORLD); /* @late */
}

static void giving_up(void)
{
    MPI_Abort(MPI_COMM_WORLD, 3); /* @abort */
}

static void other_count(void)
{
    MPI_Bcast(values, rank ? 1 : 2, MPI_INT, 0, MPI_COMM_WORLD); /* @other_count */
}

static void other_call(void)
{
    if (rank == 0) MPI_Barrier(MPI_COMM_WORLD);
    if (rank != 0) MPI_Allreduce(&rank, values, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

/* After so many, the ranks of a node meet in shared memory. */
static void other_call_later(void)
{
    for (int i = 0; i < 40; i++) MPI_Barrier(MPI_COMM_WORLD);
    other_call();
}

/* ---- Crashes ---- */

static void store(void)
{
    *nowhere = 1; /* @store */
}

static void all_alike(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    store(); /* @all_alike */
}

static int recurse(int depth)
{
    return depth < 0 ? 0 : recurse(depth + 1) + 1; /* @recurse */
}

static void overflow(void)
{
    recurse(rank);
}

static void wild_call(void)
{
    void (*volatile function)(void) = NULL;

    function(); /* @wild_call NOLINT */
}

static void bad_buffer(void)
{
    MPI_Pack(values, 4, MPI_INT, (char *)nowhere + 64, 64, &(int){0}, MPI_COMM_WORLD); /* @bad_buffer */
}

static void abortion(void)
{
    if (rank == 1) abort(); /* @abortion */
}

/* The C library aborts while it holds the lock of the heap. */
static void ruined_heap(void)
{
    char *volatile block = malloc(4096);

    memset(block, 0xff, 4096 + 64); /* NOLINT */
    free(block);                    /* @ruined_heap */
    store();
}

static void ruined_stack(void)
{
    memset(__builtin_frame_address(0), 0x55, 64);
    *nowhere = 1; /* @ruined_stack */
}

static void *store_in_thread(void *unused)
{
    store();
    return NULL;
}

static void in_threads(void)
{
    pthread_t thread;

    for (int i = 0; i < 2; i++) pthread_create(&thread, NULL, store_in_thread, NULL);
    pthread_join(thread, NULL);
}

static void in_a_child(void)
{
    int how;

    if (!fork()) store();
    wait(&how);
    if (!WIFSIGNALED(how)) exit(EXIT_FAILURE);
}

/* ---- A program that uses faults, as the runtimes of Java and Julia do ---- */

static char *page;

static void open_page(int signal)
{
    mprotect(page, 1, PROT_WRITE); /* NOLINT(bugprone-signal-handler) */
}

static void touch_page(void)
{
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = 1;
}

static void handler_after(void)
{
    signal(SIGSEGV, open_page);
    touch_page();
}

#define PLAY(name, scenes) play_scene(name, scenes, sizeof(scenes) / sizeof *(scenes))

static const struct scene errors[] = {
    SCENE(bad_rank),  THREADED_SCENE(small_stack), SCENE(truncation), SCENE(late),
    SCENE(giving_up), SCENE(other_count),          SCENE(other_call), SCENE(other_call_later)};

static const struct scene crashes[] = {SCENE(all_alike), SCENE(overflow),    SCENE(wild_call),    SCENE(bad_buffer),
                                       SCENE(abortion),  SCENE(ruined_heap), SCENE(ruined_stack), SCENE(in_threads)};

static const struct scene harmless[] = {
    SCENE(in_a_child), SCENE(handler_after), {"handler_before", touch_page, MPI_THREAD_SINGLE}};

int main(int argc, char **argv)
{
    if (!strcmp(argv[1], "early")) MPI_Comm_rank(MPI_COMM_WORLD, &rank); /* @early */
    if (!strcmp(argv[1], "handler_before")) signal(SIGSEGV, open_page);
    return PLAY(argv[1], errors) && PLAY(argv[1], crashes) && PLAY(argv[1], harmless); /* @main */
}
