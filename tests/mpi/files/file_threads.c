/* Threads that use one file together, and files of their own collectively. */
#include "support.h"

#include <pthread.h>
#include <string.h>

enum { THREADS = 3, ROUNDS = 10, LENGTH = 500 };

static MPI_File common, log_file, own[THREADS];

static void *work(void *argument)
{
    int thread = *(int *)argument, values[LENGTH], found[LENGTH];

    for (int round = 0; round < ROUNDS; round++) {
        MPI_Offset offset = (round * THREADS + thread) * LENGTH;

        for (int i = 0; i < LENGTH; i++) values[i] = (int)(offset + i) * world_size + world_rank;
        MPI_File_write_at(common, offset, values, LENGTH, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_write_shared(log_file, &(char){1}, 1, MPI_CHAR, MPI_STATUS_IGNORE);
        MPI_File_write_all(own[thread], values, LENGTH, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_read_at_all(own[thread], round * LENGTH, found, LENGTH, MPI_INT, MPI_STATUS_IGNORE);
        EXPECT(!memcmp(found, values, sizeof found));
    }
    return NULL;
}

static MPI_File open_cyclic(void)
{
    MPI_Info info = info_of("cb_buffer_size", "2k", NULL);
    MPI_File file = open_scratch(scratch_name(), info);

    set_cyclic_view(file, 1, "native");
    MPI_Info_free(&info);
    return file;
}

static void threads_read_and_write(void)
{
    static int found[ROUNDS * THREADS * LENGTH];
    pthread_t threads[THREADS];
    int numbers[THREADS];

    common = open_cyclic();
    log_file = open_scratch(scratch_name(), MPI_INFO_NULL);
    for (int i = 0; i < THREADS; i++) own[i] = open_cyclic();
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        EXPECT(!pthread_create(&threads[i], NULL, work, &numbers[i]));
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) MPI_File_close(&own[i]);
    EXPECT_EQUAL(size_of(log_file), THREADS * ROUNDS * world_size);
    MPI_File_read_all(common, found, ROUNDS * THREADS * LENGTH, MPI_INT, MPI_STATUS_IGNORE);
    for (int i = 0; i < ROUNDS * THREADS * LENGTH; i++) EXPECT_EQUAL(found[i], i * world_size + world_rank);
    MPI_File_close(&common);
    MPI_File_close(&log_file);
}

TEST_MAIN(MPI_THREAD_MULTIPLE, CASE(threads_read_and_write))
