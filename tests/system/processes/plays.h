/* Programs that play the one scene that their argument names, and open and close MPI by themselves. */
#pragma once

#include "mpi/pt2pt/pattern.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LONG_MESSAGE = 1 << 20 };

/* Known before MPI is open. */
static inline int launched_rank(void)
{
    const char *rank = getenv("PMIX_RANK") ? getenv("PMIX_RANK") : getenv("PMI_RANK");

    return rank ? (int)strtol(rank, NULL, 10) : 0;
}

static inline void open_world(int level)
{
    int provided;

    MPI_Init_thread(NULL, NULL, level, &provided);
    MPI_Comm_rank(WORLD, &world_rank);
    MPI_Comm_size(WORLD, &world_size);
}

/* Every rank hears a short and a long message from every other, and could tell them from its own. */
static inline void talk_to_all(MPI_Comm comm)
{
    int rank, size;

    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);

    unsigned char *out = pattern_new(LONG_MESSAGE, rank), *in = pattern_new(LONG_MESSAGE, rank);
    for (int distance = 1; distance < size; distance++) {
        for (int bytes = 4; bytes <= LONG_MESSAGE; bytes *= 64) {
            int source = (rank + size - distance) % size;

            MPI_Sendrecv(out, bytes, MPI_BYTE, (rank + distance) % size, 0, in, bytes, MPI_BYTE, source, 0, comm,
                         MPI_STATUS_IGNORE);
            expect_pattern(in, bytes, source);
        }
    }
    free(out);
    free(in);
}

/* A way for ranks to wait for each other without MPI. */
static inline void leave_note(const char *name)
{
    EXPECT(!fclose(fopen(name, "w")));
}

static inline void await_note(const char *name)
{
    while (access(name, F_OK)) usleep(10000);
}

static inline int play(const char *name, const struct test_case *scenes)
{
    while (scenes->name && (!name || strcmp(scenes->name, name) != 0)) scenes++;
    if (!scenes->name) return 2;
    world_rank = launched_rank();
    scenes->run();
    puts("finished");
    return 0;
}

/* clang-format off */
#define PLAY_MAIN(...) \
    int main(int argc, char **argv) \
    { \
        return play(argv[1], (const struct test_case[]){__VA_ARGS__, {NULL, NULL}}); \
    }
/* clang-format on */
