/* With default settings, nobody waits for a rank that computes. Here it computes until the other has finished, which it
 * learns from a file, so a stall is a hang. Needs two ranks that see one file system. */
#include "pattern.h"

#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LONG = 3 << 20 };

static volatile int *steps_done;

static void share_a_counter(void)
{
    char name[] = "/tmp/weft-overlap-XXXXXX";
    int descriptor = world_rank ? -1 : mkstemp(name);

    EXPECT(world_rank || !ftruncate(descriptor, sizeof(int)));
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, WORLD);

    FILE *file = fopen(name, "r+");
    EXPECT(file);
    steps_done = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
    fclose(file);
    MPI_Barrier(WORLD);
    EXPECT(world_rank || (!close(descriptor) && !unlink(name)));
}

/* Rank 0 computes until rank 1 is here. */
static void meet_outside_mpi(void)
{
    static int step;

    step++;
    if (world_rank == 1) *steps_done = step;
    while (*steps_done < step) usleep(200);
}

static bool has_progress_thread(void)
{
    DIR *tasks = opendir("/proc/self/task");
    bool found = false;

    for (struct dirent *task; (task = readdir(tasks));) {
        char path[sizeof task->d_name + 32], name[32] = "";

        snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);
        FILE *file = fopen(path, "r");
        found |= file && fgets(name, sizeof name, file) && !strcmp(name, "progress:weft\n");
        if (file) fclose(file);
    }
    closedir(tasks);
    return found;
}

static void blocking_calls_start_no_thread(void)
{
    unsigned char *data = pattern_new(LONG, 0);

    share_a_counter();
    MPI_Sendrecv_replace(data, LONG, MPI_BYTE, next_rank(), 0, previous_rank(), 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(data, LONG, MPI_BYTE, 0, WORLD);
    EXPECT(!has_progress_thread());
    free(data);
}

/* ---- Messages ---- */

static void transfer(int bytes, MPI_Datatype sent, MPI_Datatype received, int polls)
{
    unsigned char *data = pattern_new(bytes, world_rank ? 0 : bytes), *spread = calloc(2, bytes);
    MPI_Request request;
    int done;

    if (world_rank == 0) {
        MPI_Unpack(data, bytes, &(int){0}, spread, bytes / 8, sent, WORLD);
        MPI_Isend(spread, bytes / 8, sent, 1, 0, WORLD, &request);
        for (int i = 0; i < polls; i++) MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
        meet_outside_mpi();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(spread, bytes / 8, received, 0, 0, WORLD, MPI_STATUS_IGNORE);
        meet_outside_mpi();
        MPI_Pack(spread, bytes / 8, received, data, bytes, &(int){0}, WORLD);
        expect_pattern(data, bytes, bytes);
    }
    free(spread);
    free(data);
}

static void a_receiver_does_not_wait_for_a_sender_that_computes(void)
{
    MPI_Datatype spaced;

    MPI_Type_create_resized(MPI_INT64_T, 0, 16, &spaced);
    MPI_Type_commit(&spaced);
    for (int bytes = 8; bytes <= LONG; bytes *= 24) {
        for (int polls = 0; polls < 1000; polls = 8 * polls + 1) transfer(bytes, MPI_INT64_T, MPI_INT64_T, polls);
        transfer(bytes, MPI_INT64_T, spaced, 0);
        transfer(bytes, spaced, MPI_INT64_T, 0);
    }
    MPI_Type_free(&spaced);
}

/* The receiver may be reading the buffer just as the sender, which has come back, finishes and overwrites it. */
static void a_sender_that_comes_and_goes_may_reuse_its_buffer(void)
{
    enum { BYTES = 600000, ROUNDS = 300 };
    unsigned char *data = malloc(BYTES);
    uint64_t state = 1;
    MPI_Request request;

    for (int round = 0; round < ROUNDS; round++) {
        if (world_rank == 0) {
            memset(data, round, BYTES);
            MPI_Isend(data, BYTES, MPI_BYTE, 1, 0, WORLD, &request);
            for (double end = MPI_Wtime() + 1e-6 * random_below(&state, 300); MPI_Wtime() < end;) continue;
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            memset(data, ~round, BYTES);
        } else {
            MPI_Recv(data, BYTES, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
            EXPECT(data[0] == (unsigned char)round && !memcmp(data, data + 1, BYTES - 1));
        }
    }
    free(data);
}

/* On a node each fetches the other's data, in several turns, or asks for packets where the kernel refuses. */
static void ranks_that_both_send_long_data_get_each_others(void)
{
    for (int bytes = LONG / 6 - 1; bytes <= LONG; bytes = 2 * bytes + 5) {
        unsigned char *out = pattern_new(bytes, bytes + world_rank), *in = calloc(1, bytes + 1);
        MPI_Request request;

        MPI_Isend(out, bytes, MPI_BYTE, next_rank(), 0, WORLD, &request);
        MPI_Recv(in, bytes + 1, MPI_BYTE, previous_rank(), 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        memset(out, 0, bytes);
        expect_pattern(in, bytes, bytes + previous_rank());
        EXPECT_EQUAL(in[bytes], 0);
        free(in);
        free(out);
    }
}

/* ---- Windows ---- */

static void update(MPI_Win window, MPI_Aint place)
{
    int one = 1, before, after;

    if (world_rank == 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Fetch_and_op(&one, &before, MPI_INT, 0, place, MPI_SUM, window);
        MPI_Accumulate(&one, 1, MPI_INT, 0, place, 1, MPI_INT, MPI_SUM, window);
        MPI_Win_flush(0, window);
        MPI_Get(&after, 1, MPI_INT, 0, place, 1, MPI_INT, window);
        MPI_Win_unlock(0, window);
        EXPECT_EQUAL(after, before + 2);
    }
    meet_outside_mpi();
    MPI_Win_free(&window);
}

static void an_origin_does_not_wait_for_a_target_that_computes(void)
{
    static int word;
    MPI_Aint address;
    MPI_Win window;

    MPI_Win_create(&word, sizeof word, 1, MPI_INFO_NULL, WORLD, &window);
    update(window, 0);
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
    MPI_Win_attach(window, &word, sizeof word);
    MPI_Get_address(&word, &address);
    MPI_Bcast(&address, 1, MPI_AINT, 0, WORLD);
    update(window, address);
}

/* ---- Collectives ---- */

static pthread_t program;

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    EXPECT(pthread_equal(pthread_self(), program));
    for (int i = 0; i < *count; i++) ((int *)inout)[i] += ((const int *)in)[i];
}

static void reduce(MPI_Op op)
{
    int count = LONG / sizeof(int), *sums = malloc(LONG);
    MPI_Request request;

    for (int i = 0; i < count; i++) sums[i] = i + world_rank;
    MPI_Iallreduce(MPI_IN_PLACE, sums, count, MPI_INT, op, WORLD, &request);
    if (world_rank == 0 && op == MPI_SUM) meet_outside_mpi();
    if (op != MPI_SUM) usleep(100000);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (world_rank == 1 && op == MPI_SUM) meet_outside_mpi();
    for (int i = 0; i < count; i++) EXPECT_EQUAL(sums[i], 2 * i + 1);
    free(sums);
}

static void a_collective_goes_on_beside_the_program(void)
{
    reduce(MPI_SUM);
}

static void the_programs_operation_runs_in_the_programs_thread(void)
{
    MPI_Op op;

    program = pthread_self();
    MPI_Op_create(add, true, &op);
    reduce(op);
    MPI_Op_free(&op);
}

static void the_thread_retires_and_comes_back(void)
{
    while (has_progress_thread()) usleep(50000);
    MPI_Barrier(WORLD);
    reduce(MPI_SUM);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(blocking_calls_start_no_thread),
          CASE(a_receiver_does_not_wait_for_a_sender_that_computes),
          CASE(a_sender_that_comes_and_goes_may_reuse_its_buffer), CASE(ranks_that_both_send_long_data_get_each_others),
          CASE(an_origin_does_not_wait_for_a_target_that_computes), CASE(a_collective_goes_on_beside_the_program),
          CASE(the_programs_operation_runs_in_the_programs_thread), CASE(the_thread_retires_and_comes_back))
