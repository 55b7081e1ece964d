/* Threads on communicators of their own. The test runs with WEFT_LANES=4, which a third rank halves. */
#include "pattern.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREADS = 4, ROUNDS = 30, LONG = 1 << 20 };

static MPI_Comm comms[THREADS];
static MPI_Win windows[THREADS];
static MPI_Datatype pair;
static MPI_Op sum_of_pairs;

static void in_threads(void *(*work)(void *))
{
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++) MPI_Comm_dup(WORLD, &comms[i]);
    for (intptr_t i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, (void *)i);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) MPI_Comm_free(&comms[i]);
}

/* ---- A thread that is stopped in the middle of a call ---- */

static char *trap;
static atomic_bool is_trapped, may_go_on;

static void stay_trapped(int signal)
{
    is_trapped = true;
    while (!may_go_on) usleep(1000);
    mprotect(trap, 1, PROT_READ);
}

static void *stop_in_a_send_or_go_past(void *argument)
{
    int thread = (int)(intptr_t)argument, word = 7;

    if (thread == 0) MPI_Sendrecv(trap, 1, MPI_INT, world_rank, 0, &word, 1, MPI_INT, world_rank, 0, comms[0], NULL);
    if (thread != 1) return NULL;
    while (!is_trapped) usleep(1000);
    for (int i = 0; i < 1000; i++)
        MPI_Sendrecv_replace(&word, 1, MPI_INT, world_rank, 0, world_rank, 0, comms[1], NULL);
    may_go_on = true;
    EXPECT_EQUAL(word, 7);
    return NULL;
}

static void a_call_on_one_communicator_does_not_stop_another(void)
{
    struct sigaction before;

    trap = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = stay_trapped}, &before);
    in_threads(stop_in_a_send_or_go_past);
    sigaction(SIGSEGV, &before, NULL);
    munmap(trap, 1);
}

/* ---- What lanes share ---- */

static void add_pairs(void *in, void *inout, int *count, MPI_Datatype *type)
{
    for (int i = 0; i < 2 * *count; i++) ((int *)inout)[i] += ((const int *)in)[i];
}

static void *use_shared_objects(void *argument)
{
    int thread = (int)(intptr_t)argument;
    MPI_Comm comm = comms[thread], passing;
    MPI_Request requests[3];

    for (int round = 0; round < ROUNDS; round++) {
        int bytes = 8 << round % 16, own[2] = {thread, round}, sum[2];
        unsigned char *out = pattern_new(bytes, world_rank + thread), *in = malloc(bytes);

        MPI_Comm_dup(comm, &passing);
        MPI_Irecv(in, bytes / 8, pair, previous_rank(), 0, passing, &requests[0]);
        (round % 2 ? MPI_Isend : MPI_Ibsend)(out, bytes / 8, pair, next_rank(), 0, passing, &requests[1]);
        MPI_Comm_free(&passing);
        MPI_Iallreduce(own, sum, 1, pair, sum_of_pairs, comm, &requests[2]);
        for (int i = 0; i < 3; i++) MPI_Waitall(round % 3 ? 1 : 3 - i, &requests[i], MPI_STATUSES_IGNORE);
        expect_pattern(in, bytes, previous_rank() + thread);
        EXPECT(sum[0] == thread * world_size && sum[1] == round * world_size);
        for (int i = 0; i < 5; i++) MPI_Allreduce(MPI_IN_PLACE, own, 1, MPI_INT, MPI_MAX, comm);
        EXPECT_EQUAL(own[0], thread);
        free(out);
        free(in);
    }
    return NULL;
}

static void types_operations_and_the_buffer_serve_all(void)
{
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Op_create(add_pairs, true, &sum_of_pairs);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    in_threads(use_shared_objects);
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
    MPI_Op_free(&sum_of_pairs);
    MPI_Type_free(&pair);
}

static void *count_in_a_window(void *argument)
{
    int thread = (int)(intptr_t)argument, count;
    MPI_Win window = windows[thread];

    for (int round = 0; round < ROUNDS; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Get(&count, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_flush(0, window);
        count += thread;
        MPI_Put(&count, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_unlock(0, window);
    }
    MPI_Barrier(comms[thread]);
    MPI_Win_fence(0, window);
    MPI_Fetch_and_op(NULL, &count, MPI_INT, 0, 0, MPI_NO_OP, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    EXPECT_EQUAL(count, (long long)thread * ROUNDS * world_size);
    return NULL;
}

static void each_thread_has_a_window(void)
{
    static int counts[THREADS];

    for (int i = 0; i < THREADS; i++) MPI_Win_create(&counts[i], sizeof(int), 1, MPI_INFO_NULL, WORLD, &windows[i]);
    in_threads(count_in_a_window);
    for (int i = 0; i < THREADS; i++) MPI_Win_free(&windows[i]);
}

struct located {
    int64_t value, index;
};

/* Rank 0 never asks for these types, and makes each when an accumulate first names it. */
static void *locate_the_highest(void *argument)
{
    MPI_Datatype wide[THREADS] = {MPI_INT64_T, MPI_UINT64_T, MPI_LONG_LONG, MPI_UNSIGNED_LONG_LONG}, type;
    int thread = (int)(intptr_t)argument;

    for (int i = 0; i < THREADS; i++) {
        struct located own = {10 * thread + world_rank, world_rank};

        if (world_rank > 0) MPI_Type_get_value_index(wide[thread], wide[i], &type);
        MPI_Win_fence(0, windows[thread]);
        if (world_rank > 0) MPI_Accumulate(&own, 1, type, 0, i, 1, type, MPI_MAXLOC, windows[thread]);
        MPI_Win_fence(0, windows[thread]);
    }
    return NULL;
}

static void targets_learn_of_pairs_side_by_side(void)
{
    static struct located highest[THREADS][THREADS];

    for (int i = 0; i < THREADS; i++)
        MPI_Win_create(highest[i], sizeof *highest, sizeof **highest, MPI_INFO_NULL, WORLD, &windows[i]);
    in_threads(locate_the_highest);
    for (int thread = 0; thread < THREADS; thread++) {
        for (int i = 0; i < THREADS && world_rank == 0; i++) {
            EXPECT_EQUAL(highest[thread][i].value, 10 * thread + world_size - 1);
            EXPECT_EQUAL(highest[thread][i].index, world_size - 1);
        }
        MPI_Win_free(&windows[thread]);
    }
}

/* ---- One thread, several lanes ---- */

static void a_wait_on_one_communicator_moves_the_others(void)
{
    unsigned char *out = pattern_new(LONG, world_rank), *in = malloc(LONG);
    MPI_Request request;

    for (int i = 0; i < THREADS; i++) MPI_Comm_dup(WORLD, &comms[i]);
    for (int i = 1; i < THREADS && world_rank < 2; i++) {
        if (world_rank == 0) {
            MPI_Irecv(in, LONG, MPI_BYTE, 1, 0, comms[i], &request);
            for (int found = i % 2; !found;) MPI_Iprobe(1, 0, comms[0], &found, MPI_STATUS_IGNORE);
            MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, comms[0], MPI_STATUS_IGNORE);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            expect_pattern(in, LONG, 1);
        } else {
            MPI_Ssend(out, LONG, MPI_BYTE, 0, 0, comms[i]);
            MPI_Send(NULL, 0, MPI_BYTE, 0, 0, comms[0]);
        }
    }
    for (int i = 0; i < THREADS; i++) MPI_Comm_free(&comms[i]);
    free(out);
    free(in);
}

__attribute__((constructor)) static void give_one_rank_fewer(void)
{
    const char *rank = getenv("PMIX_RANK");

    if (rank && !strcmp(rank, "2")) setenv("WEFT_LANES", "2", true);
}

TEST_MAIN(MPI_THREAD_MULTIPLE, CASE(a_call_on_one_communicator_does_not_stop_another),
          CASE(types_operations_and_the_buffer_serve_all), CASE(each_thread_has_a_window),
          CASE(targets_learn_of_pairs_side_by_side), CASE(a_wait_on_one_communicator_moves_the_others))
