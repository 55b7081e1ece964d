/* Programs that play the one scene that their argument names. The tests find a line by the `@word` in its comment. */
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <string.h>

struct scene {
    const char *name;
    void (*play)(void);
    int thread_level;
};

#define SCENE(function)                        \
    {                                          \
#function, function, MPI_THREAD_SINGLE \
    }
#define THREADED_SCENE(function)                 \
    {                                            \
#function, function, MPI_THREAD_MULTIPLE \
    }

static int rank, size, next, previous;

static int play_scene(const char *name, const struct scene *scenes, size_t count)
{
    for (const struct scene *scene = scenes; name && scene < scenes + count; scene++) {
        int provided;

        if (strcmp(scene->name, name) != 0) continue;
        MPI_Init_thread(NULL, NULL, scene->thread_level, &provided);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
        next = (rank + 1) % size;
        previous = (rank + size - 1) % size;
        scene->play();
        MPI_Finalize();
        if (rank == 0) puts("finished");
        return 0;
    }
    return 2;
}
