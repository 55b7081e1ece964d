/* Telling the program's threads, which might still send, from those of PMIx, libfabric and the library itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether several threads may be in the library at once. */
extern bool threads_share_library;

/* The threads that this one starts between the two calls are marked as the library's. */
void threads_begin_marking(void);
void threads_end_marking(void);

/* How many threads the program has, and how many could be in an MPI call now. INT_MAX when that cannot be found out. */
int threads_count_programs(void);
int threads_of_program(void);

struct work {
    int64_t time;  /* on a processor, of all that the program has had; it may be some ticks too much */
    int running;   /* or wanting to */
    bool is_in_io; /* one waits for a disk or a file server */
};

struct work threads_measure_work(void);
