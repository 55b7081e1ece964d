/* Collectives over more than 2 GiB, between two ranks. */
#include "support/expect.h"

#include <sys/mman.h>

static const MPI_Count half = (INT64_C(1) << 30) + 4099, step = 1000003;

static void totals_pass_2_gib(void)
{
    unsigned char *bytes = mmap(NULL, 2 * half, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    EXPECT(bytes != MAP_FAILED);
    madvise(bytes, 2 * half, MADV_HUGEPAGE);
    for (MPI_Count i = 2 * half - 1; i >= 0; i -= step) bytes[i] = i / half == world_rank ? 1 + i % 50 : 0;
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, bytes, (int)half, MPI_BYTE, MPI_COMM_WORLD);
    for (MPI_Count i = 2 * half - 1; i >= 0; i -= step) EXPECT_EQUAL(bytes[i], 1 + i % 50);

    MPI_Allreduce_c(MPI_IN_PLACE, bytes, 2 * half, MPI_UNSIGNED_CHAR, MPI_SUM, MPI_COMM_WORLD);
    for (MPI_Count i = 2 * half - 1; i >= 0; i -= step) EXPECT_EQUAL(bytes[i], 2 * (1 + i % 50));

    for (MPI_Count i = 2 * half - 1; i >= 0; i -= step) bytes[i] += world_rank;
    MPI_Bcast_c(bytes, 2 * half, MPI_BYTE, 1, MPI_COMM_WORLD);
    for (MPI_Count i = 2 * half - 1; i >= 0; i -= step) EXPECT_EQUAL(bytes[i], 2 * (1 + i % 50) + 1);
    munmap(bytes, 2 * half);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(totals_pass_2_gib))
