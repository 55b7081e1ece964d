/* What libmpi_fortran needs of this library beyond the standard's functions. No profiler sees these calls. */
#pragma once

#include "base/object.h"

#include <mpi.h>

/* The common block of src/f77/sentinels.inc. Only the addresses matter. The first three are in the order of their
 * values in C. */
struct fortran_sentinels {
    int bottom, in_place, buffer_automatic;
    int errcodes_ignore, unweighted, weights_empty;
    MPI_Status status_ignore, statuses_ignore;
    char argv_null, argvs_null;
};

extern struct fortran_sentinels PMPI_Fortran_sentinels;

/* A call from Fortran, and the object whose error handler hears of its errors. */
struct fortran_call {
    const char *name;
    enum object_kind kind;
    int handle;
};

enum { FORTRAN_MAX_RANK = 15 };

/* An array section: runs of adjacent bytes, repeated in steps of which the first varies fastest. */
struct fortran_section {
    char *base;
    MPI_Aint run, bytes;
    int rank;
    struct fortran_step {
        MPI_Aint count, stride;
    } steps[FORTRAN_MAX_RANK];
};

/* Hears when a request is started, when the user is told of its completion, and when it is destroyed. */
struct fortran_watcher {
    void (*started)(struct fortran_watcher *);
    void (*completed)(struct fortran_watcher *);
    void (*destroyed)(struct fortran_watcher *);
};

enum fortran_peers { PEERS_ALL, PEERS_SOURCES, PEERS_DESTINATIONS };

struct fortran_services {
    /* Zeroed memory, which free returns. */
    void *(*allocate)(size_t count, size_t size);

    /* Raises an error, and returns its code. */
    int (*refuse)(const struct fortran_call *call, int error_class, const char *story);

    /* These two give false and 0 for a bad handle, and leave the complaint to the C function. */
    bool (*is_root)(MPI_Comm comm, int root);
    int (*peers)(MPI_Comm comm, enum fortran_peers which);

    /* Mark what a C function has just made or stored as Fortran's. The first takes an operation or an error handler. */
    void (*adopt_function)(void *handle);
    void (*adopt_keyval)(int keyval, enum language language);
    void (*adopt_attribute)(void *handle, int keyval, enum language language);

    /* Fortran's view of an attribute that a C function has just found. */
    MPI_Aint (*attribute)(void *handle, int keyval);

    /* Makes the type that reaches, from the section's base, what `count` items of `type` would reach in a contiguous
     * copy of it, for each of `partitions`. `*result` is left alone when the arguments will do as they are. */
    int (*section_type)(const struct fortran_call *call, const struct fortran_section *section, int partitions,
                        MPI_Count count, MPI_Datatype type, MPI_Datatype *result);
    void (*free_type)(MPI_Datatype type);

    void (*watch)(MPI_Request request, struct fortran_watcher *watcher);

    /* Of a Cartesian topology. For any other handle, 0. */
    int (*dimensions)(MPI_Comm comm);

    /* A library of bindings says on being loaded whether its INTEGERs have 8 bytes, and whether it has found code that
     * was compiled for the other width. A process with both widths is ended. */
    void (*declare_integers)(bool wide, bool found_other);
};

extern const struct fortran_services PMPI_Fortran;
