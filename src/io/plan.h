/* A plan: runs of bytes in a bounded part of a file, in rising order and apart from one another. Their data, one run
 * after another, is the plan's packed form. An image is a copy of the file from the plan's start, gaps included. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

enum { PLAN_LONGEST = 1 << 30 };

/* Where some runs lie in a file, and how much they hold. */
struct footprint {
    MPI_Offset start, end;
    MPI_Count bytes, runs;
};

/* Evenly spaced runs of one length. The offset is from the plan's start. */
struct stripe {
    uint32_t offset, length, count, stride;
};

/* All zeros is an empty one. */
struct plan {
    struct outline {
        struct footprint footprint;
        int64_t stripe_count;
    } outline;
    struct stripe *stripes;
    int64_t capacity;
};

/* Empties it, and keeps its memory. */
void plan_reset(struct plan *plan);
void plan_clear(struct plan *plan);
void plan_reserve(struct plan *plan, int64_t stripe_count);

/* The run begins at or after the plan's end, and ends within PLAN_LONGEST of its start. */
void plan_add(struct plan *plan, MPI_Offset offset, MPI_Count length);

/* For those from the wire: whether an outline lies between `start` and `end`, and whether the stripes fit it. */
bool outline_is_sound(const struct outline *outline, MPI_Offset start, MPI_Offset end);
bool plan_is_sound(const struct plan *plan);

/* Calls `visit` for each run, until it returns something other than zero, which is then the result. */
typedef int plan_visitor(void *context, MPI_Offset offset, MPI_Count length);
int plan_visit(const struct plan *plan, plan_visitor *visit, void *context);

/* Packs the runs, as far as the first `available` bytes of the image reach. Returns the bytes packed. */
MPI_Count plan_gather(const struct plan *plan, const char *image, MPI_Count available, char *packed);
void plan_scatter(const struct plan *plan, char *image, const char *packed);

/* The union of plans is found in a map that has a bit for each byte from `origin`. */
void plan_mark(const struct plan *plan, uint64_t *map, MPI_Offset origin);
void plan_from_marks(struct plan *plan, const uint64_t *map, MPI_Offset origin, MPI_Count bits);
