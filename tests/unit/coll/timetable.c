/* timetable NODES RANKS_PER_NODE [COLLECTIVE BYTES ALGORITHM...]: prints simulated times of collectives. Without the
 * last arguments, it prints the table of docs/collectives.md. */
#include "base/error.h"
#include "base/memory.h"
#include "cluster.h"

#include <stdio.h>

static double time_of(struct world world, const char *algorithm)
{
    char *list = memory_format("%s=%s", collective_name(world.kind), algorithm);
    int err = algorithms_force(list);

    free(list);
    if (err) {
        fprintf(stderr, "timetable: %s\n", error_story(err));
        exit(2);
    }
    world_enter(&world);
    return cluster_time(&world);
}

static void print_table(struct world world)
{
    static const struct {
        enum collective_kind kind;
        MPI_Count bytes[3];
    } rows[] = {{COLL_BARRIER, {1}},
                {COLL_BCAST, {8, 64 << 10, 8 << 20}},
                {COLL_REDUCE, {8, 64 << 10, 8 << 20}},
                {COLL_ALLREDUCE, {8, 64 << 10, 8 << 20}},
                {COLL_REDUCE_SCATTER, {8, 512, 8 << 10}},
                {COLL_ALLGATHER, {8, 512, 8 << 10}},
                {COLL_ALLTOALL, {8, 512, 8 << 10}},
                {COLL_GATHER, {8, 512, 8 << 10}},
                {COLL_SCATTER, {8, 512, 8 << 10}},
                {COLL_SCAN, {8, 64 << 10, 8 << 20}}};

    puts("| Collective | Bytes | Simulated µs | If nodes were ignored |\n|---|---|---|---|");
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        for (int i = 0; i < 3 && rows[row].bytes[i]; i++) {
            world.kind = rows[row].kind;
            world.bytes = rows[row].bytes[i];
            printf("| `%s` | %lld |", collective_name(world.kind), world.kind ? (long long)world.bytes : 0);
            for (int ignores = 0; ignores < 2; ignores++) {
                world.ignores_nodes = ignores;
                printf(" %.0f |", time_of(world, "auto"));
            }
            puts("");
        }
    }
}

int main(int argc, char **argv)
{
    int nodes = argc > 2 ? (int)strtol(argv[1], NULL, 10) : 0, each = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    struct world world = {.node_size = each, .bytes = argc > 5 ? strtoll(argv[4], NULL, 10) : 0};

    while (argc > 5 && world.kind < COLL_KINDS && strcmp(collective_name(world.kind), argv[3]) != 0) world.kind++;
    if (nodes < 1 || each < 1 || nodes > (1 << 20) / each || world.kind == COLL_KINDS ||
        (argc != 3 && world.bytes < 1)) {
        fputs("usage: timetable NODES RANKS_PER_NODE [COLLECTIVE BYTES ALGORITHM...]\n", stderr);
        return 2;
    }
    world.size = nodes * each;
    if (argc == 3) print_table(world);
    for (int i = 5; i < argc; i++) printf("%s: %.1f µs, simulated\n", argv[i], time_of(world, argv[i]));
    return 0;
}
