#include "f90/staging.h"

#include <stdlib.h>
#include <string.h>

/* While an operation is pending, the program may change the parts of a section that the operation does not write. So
 * only the bytes that differ from `before` go back. */
struct copy {
    struct fortran_section section;
    char *bytes;
    char *before; /* NULL for a section that is only read */
};

struct staging {
    struct fortran_watcher watcher;
    int count;
    struct copy copies[2];
};

typedef void run_mover(struct copy *copy, char *run, MPI_Aint offset);

static void take_run(struct copy *copy, char *run, MPI_Aint offset)
{
    memcpy(copy->bytes + offset, run, copy->section.run);
}

static void return_run(struct copy *copy, char *run, MPI_Aint offset)
{
    const char *now = copy->bytes + offset, *before = copy->before + offset;

    for (MPI_Aint i = 0; i < copy->section.run; i++)
        if (now[i] != before[i]) run[i] = now[i];
}

/* Moves the runs of the first `rank` steps from `start`, and returns the offset that follows them. */
static MPI_Aint move_runs(struct copy *copy, run_mover *move, int rank, char *start, MPI_Aint offset)
{
    if (!rank) {
        move(copy, start, offset);
        return offset + copy->section.run;
    }

    struct fortran_step step = copy->section.steps[rank - 1];
    for (MPI_Aint i = 0; i < step.count; i++) offset = move_runs(copy, move, rank - 1, start + i * step.stride, offset);
    return offset;
}

static void move_all(struct copy *copy, run_mover *move)
{
    move_runs(copy, move, copy->section.rank, copy->section.base, 0);
    if (copy->before) memcpy(copy->before, copy->bytes, copy->section.bytes);
}

static void take_all(struct fortran_watcher *watcher)
{
    struct staging *staging = CONTAINER_OF(watcher, struct staging, watcher);

    for (int i = 0; i < staging->count; i++) move_all(&staging->copies[i], take_run);
}

static void return_all(struct fortran_watcher *watcher)
{
    struct staging *staging = CONTAINER_OF(watcher, struct staging, watcher);

    for (int i = 0; i < staging->count; i++)
        if (staging->copies[i].before) move_all(&staging->copies[i], return_run);
}

static void destroy(struct fortran_watcher *watcher)
{
    struct staging *staging = CONTAINER_OF(watcher, struct staging, watcher);

    for (int i = 0; i < staging->count; i++) free(staging->copies[i].bytes);
    free(staging);
}

void *staging_add(struct staging **staging, const struct fortran_section *section, bool written)
{
    char *bytes = malloc(section->bytes * (written ? 2 : 1));

    if (!bytes) return NULL;
    if (!*staging) {
        *staging = PMPI_Fortran.allocate(1, sizeof **staging);
        (*staging)->watcher = (struct fortran_watcher){take_all, return_all, destroy};
    }

    struct copy *copy = &(*staging)->copies[(*staging)->count++];
    *copy = (struct copy){*section, bytes, written ? bytes + section->bytes : NULL};
    move_all(copy, take_run);
    return bytes;
}

void staging_end(struct staging *staging, MPI_Request request)
{
    if (request) {
        PMPI_Fortran.watch(request, &staging->watcher);
        return;
    }
    return_all(&staging->watcher);
    destroy(&staging->watcher);
}
