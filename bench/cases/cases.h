/* The cases of the benchmark. They use nothing beyond MPI 3, so any MPI can run them. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

/* One case at one size. The harness fills in the first part, and frees whatever `prepare` leaves in the second. */
struct trial {
    MPI_Comm comm;
    int rank, ranks;
    int bytes;
    char *out, *in; /* each has `bytes` times the case's `room`, and `out` is filled with pattern_of(rank) */

    MPI_Datatype type;
    MPI_Win window;
    MPI_Group partner;
    MPI_File file;
    char *exposed; /* the window's memory */
};

struct benchmark {
    const char *name, *description;
    void (*repeat)(struct trial *, long times);
    bool (*verify)(struct trial *);
    void (*prepare)(struct trial *);
    int operations; /* that one repetition counts as, if more than 1 */
    int room;       /* if more than 1; or ROOM_PER_RANK */
    bool whole_job; /* otherwise ranks 0 and 1 run it while the others are idle */
};

enum { ROOM_PER_RANK = -1 };

/* Each ends with a case that has no name. */
extern const struct benchmark message_cases[], collective_cases[], window_cases[], file_cases[], application_cases[];

static inline char pattern_of(int rank)
{
    return (char)(1 + rank % 100);
}

/* Whether all the bytes are those of `rank`. */
bool came_from(int rank, const char *data, size_t bytes);

_Noreturn void give_up(const char *reason, const char *subject);
