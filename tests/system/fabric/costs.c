/* What the provider adds to a rank's memory. */
#include "support/expect.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The sanitizers keep memory of their own. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define EXPECT_MEBIBYTES_BELOW(bytes, limit) EXPECT((bytes) >= 0)
#else
#define EXPECT_MEBIBYTES_BELOW(bytes, limit) ((bytes) >> 20 < (limit) ? (void)0 : FAIL("it is %ld MiB", (bytes) >> 20))
#endif

static long peak_memory(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256] = "";

    while (fgets(line, sizeof line, status) && strncmp(line, "VmHWM:", 6) != 0) continue;
    fclose(status);
    return strtol(line + 6, NULL, 10) << 10;
}

static void a_rank_with_few_peers_is_small(void)
{
    int one = 1, sum;

    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_EQUAL(sum, world_size);
    EXPECT_MEBIBYTES_BELOW(peak_memory(), 40);
}

static void a_flood_of_short_messages_is_not_hoarded(void)
{
    enum { COUNT = 10000 };
    long before = peak_memory();

    if (world_rank) {
        for (int i = 0; i < COUNT; i++) MPI_Send(&i, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        return;
    }
    usleep(300000);
    for (int source = 1; source < world_size; source++) {
        for (int i = 0, got; i < COUNT; i++) {
            MPI_Recv(&got, 1, MPI_INT, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            EXPECT_EQUAL(got, i);
        }
    }
    EXPECT_MEBIBYTES_BELOW(peak_memory() - before, 20);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(a_rank_with_few_peers_is_small), CASE(a_flood_of_short_messages_is_not_hoarded))
