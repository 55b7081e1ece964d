/* The frame of programs in which one rank dies at a random moment, while all play the rounds of a scene. */
#pragma once

#include "death.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct scene {
    const char *name;
    bool (*play)(int round); /* false when a call has failed */
    bool is_collective;      /* so a survivor leaves at its first failure, and no other may be left waiting for it */
};

enum { ROUNDS_BEFORE = 6, MOST_ROUNDS_AFTER = 40 };

static uint64_t seed, own_seed; /* the first is the same on all ranks */
static int victim;
static double slowest_call, last_return;

static inline bool passes(int err)
{
    double now = MPI_Wtime();

    if (last_return && now - last_return > slowest_call) slowest_call = now - last_return;
    last_return = now;
    if (err) EXPECT_ERROR(err, MPI_ERR_PROC_ABORTED);
    return !err;
}

/* Stops a round at the first call that fails. */
#define TRY(call)                        \
    do {                                 \
        if (!passes(call)) return false; \
    } while (0)

/* The arguments are a scene's name and a seed. */
static inline const struct scene *begin(int argc, char **argv, const struct scene *scene)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    seed = strtoull(argv[2], NULL, 10);
    own_seed = ~seed * (world_rank + 1);
    victim = random_below(&seed, world_size);
    while (scene->name && strcmp(scene->name, argv[1]) != 0) scene++;
    EXPECT(scene->name);
    return scene;
}

/* The victim never sends, so this receive ends when it dies. */
static inline bool victim_is_dead(MPI_Request *vigil)
{
    int is_over;

    MPI_Test(vigil, &is_over, MPI_STATUS_IGNORE);
    return is_over;
}

/* The first rounds show how long one takes. Survivors go on for a while after the death, each for another while. */
static inline void play(const struct scene *scene)
{
    MPI_Request vigil = MPI_REQUEST_NULL;
    double start = MPI_Wtime();
    int round = 1;

    if (world_rank != victim) MPI_Irecv(NULL, 0, MPI_INT, victim, 0, MPI_COMM_WORLD, &vigil);
    while (round <= ROUNDS_BEFORE) EXPECT(scene->play(round++));
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == victim) {
        die_within(&own_seed, 1 + (int)((MPI_Wtime() - start) * 1e6));
        while (true) scene->play(round++);
    }
    last_return = slowest_call = 0;
    if (scene->is_collective) {
        while (scene->play(round)) round++;
    } else {
        while (!victim_is_dead(&vigil)) scene->play(round++);
        for (int left = random_below(&own_seed, MOST_ROUNDS_AFTER); left--;) scene->play(round++);
    }
    MPI_Wait(&vigil, MPI_STATUS_IGNORE);
}

static inline int end(void)
{
    MPI_Finalize();
    printf("survived %.3f\n", slowest_call);
    return 0;
}
