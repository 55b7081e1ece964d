/* A view: the bytes of a file that a process sees. A position counts those bytes, and an offset all of the file's. */
#pragma once

#include "io/plan.h"
#include "io/representation.h"

struct view {
    MPI_Offset displacement;
    struct datatype *etype, *filetype; /* as the user gave them */
    const struct representation *representation;

    struct datatype *tile; /* the filetype as it lies in the file */
    MPI_Count etype_size;  /* in the file */
    MPI_Count tile_runs;
    bool overlaps; /* some bytes of one tile are seen twice */
};

/* Refuses types that MPI does not allow in a view. Whatever the result, view_clear releases the view's references. */
int view_init(struct view *view, MPI_Offset displacement, struct datatype *etype, struct datatype *filetype,
              const struct representation *representation, bool writable);
void view_clear(struct view *view);

/* The position of an etype, provided that `bytes` bytes from there have offsets that a file can have. */
int view_locate(const struct view *view, MPI_Offset etypes, MPI_Count bytes, MPI_Count *position);

MPI_Offset view_offset_of(const struct view *view, MPI_Count position);

/* The number of etypes that begin before `offset`. */
MPI_Offset view_etypes_before(const struct view *view, MPI_Offset offset);

/* Gives the footprint of some bytes, with an estimate of their runs, and says whether their offsets only rise.
 * If they do not, the footprint is the whole file. */
bool view_footprint(const struct view *view, MPI_Count position, MPI_Count bytes, struct footprint *footprint);

/* Plans as many of the bytes as lie before the offset `limit`, and come before any step backwards. */
void view_plan(const struct view *view, MPI_Count position, MPI_Count bytes, MPI_Offset limit, struct plan *plan);
