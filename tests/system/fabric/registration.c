/* Long messages from memory that is awkward to register. */
#include "mpi/pt2pt/pattern.h"

#include <sys/mman.h>

static unsigned char *map_at(void *address, size_t bytes)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED_NOREPLACE : 0);
    unsigned char *memory = mmap(address, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);

    EXPECT(memory != MAP_FAILED);
    return memory;
}

static void pass_on(unsigned char *memory, int bytes, int seed, int protection)
{
    if (world_rank == 0) {
        for (int i = 0; i < bytes; i++) memory[i] = pattern_at(i, seed);
        mprotect(memory, bytes, protection);
        MPI_Send(memory, bytes, MPI_BYTE, 1, 0, WORLD);
    } else if (world_rank == 1) {
        MPI_Recv(memory, bytes, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        expect_pattern(memory, bytes, seed);
    }
    munmap(memory, bytes);
}

/* A stale registration would move the old pages' data. */
static void new_pages_at_an_old_address(void)
{
    enum { BYTES = 256 << 10 };
    unsigned char *memory = NULL;

    for (int round = 0; round < 4; round++)
        pass_on(memory = map_at(memory, BYTES), BYTES, round, PROT_READ | PROT_WRITE);
}

static void read_only_memory(void)
{
    pass_on(map_at(NULL, 200000), 200000, 5, PROT_READ);
}

static void above_the_largest_message_of_verbs(void)
{
    pass_on(map_at(NULL, 9 << 20), 9 << 20, 6, PROT_READ | PROT_WRITE);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(new_pages_at_an_old_address), CASE(read_only_memory),
          CASE(above_the_largest_message_of_verbs))
