/* A message above 4 GiB. Both buffers map one small file over and over, so that the test needs little memory. */
#include "pattern.h"

#include <sys/mman.h>
#include <unistd.h>

enum { WINDOW = 16 << 20, TAIL = 4099 };

#define HEAD ((size_t)4 << 30)

/* The tail, which lies past 4 GiB, is memory of its own. */
static unsigned char *map_buffer(void)
{
    unsigned char *base =
        mmap(NULL, HEAD + TAIL, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    int file = memfd_create("window", 0);

    EXPECT(base != MAP_FAILED && !ftruncate(file, WINDOW));
    for (size_t at = 0; at < HEAD; at += WINDOW)
        EXPECT(mmap(base + at, WINDOW, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) !=
               MAP_FAILED);
    close(file);
    return base;
}

static void more_than_four_gibibytes(void)
{
    unsigned char *data = map_buffer();
    MPI_Status status;
    MPI_Count count;

    if (world_rank == 0) {
        for (size_t i = 0; i < WINDOW; i++) data[i] = pattern_at(i, 1);
        for (size_t i = 0; i < TAIL; i++) data[HEAD + i] = pattern_at(i, 2);
        MPI_Send_c(data, HEAD + TAIL, MPI_BYTE, 1, 0, WORLD);
    } else if (world_rank == 1) {
        MPI_Recv_c(data, HEAD + TAIL, MPI_BYTE, 0, 0, WORLD, &status);
        MPI_Get_count_c(&status, MPI_BYTE, &count);
        EXPECT_EQUAL(count, HEAD + TAIL);
        EXPECT_EQUAL(count_of(&status, MPI_BYTE), MPI_UNDEFINED);
        expect_pattern(data, WINDOW, 1);
        expect_pattern(data + HEAD, TAIL, 2);
    }
    munmap(data, HEAD + TAIL);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(more_than_four_gibibytes))
