/* Calls from programs whose default INTEGER and LOGICAL have 8 bytes. A call is narrowed by a generated description of
 * its arguments, and goes on to the entry point for 4 bytes, or to that of the large-count form. */
#pragma once

#include "f77/convert.h"

/* struct fortran_sentinels, with each integer twice as wide. */
struct wide_sentinels {
    int64_t bottom, in_place, buffer_automatic;
    int64_t errcodes_ignore, unweighted, weights_empty;
    int64_t status_ignore[MPI_F_STATUS_SIZE], statuses_ignore[MPI_F_STATUS_SIZE];
    char argv_null, argvs_null;
};

extern struct wide_sentinels PMPI_Fortran_wide_sentinels;

enum wide_kind {
    WIDE_SAME,       /* alike in both widths */
    WIDE_DESCRIPTOR, /* a buffer of mpi_f08 */
    WIDE_DETACHED,   /* the address of a detached buffer, */
    WIDE_UNUSED,     /* and what stands in its place outside mpi_f08 */
    WIDE_ERRCODES,   /* of spawned processes, whose number only the root knows beforehand */

    /* The rest are copied. */
    WIDE_INTEGER, /* refused if it does not fit */
    WIDE_COUNT,   /* the same, unless the large-count form can take it as it is */
    WIDE_CLAMPED, /* may be undefined where it is ignored, so it becomes a value that C refuses elsewhere */
    WIDE_LOGICAL,
    WIDE_STATUS,
    WIDE_LASTING, /* an integer that changes when the request, which is the next argument, completes */
};

enum wide_direction { WIDE_IN, WIDE_OUT, WIDE_INOUT };

/* How the length of an array follows from another argument. */
enum wide_length {
    LENGTH_ONE,
    LENGTH_VALUE,
    LENGTH_SUM,  /* of an earlier array */
    LENGTH_LAST, /* its last item */
    LENGTH_DIMENSIONS,
    LENGTH_PEERS_ALL,
    LENGTH_PEERS_SOURCES,
    LENGTH_PEERS_DESTINATIONS,
};

struct wide_argument {
    char name[24];
    uint8_t kind, direction, length;
    uint8_t other;        /* the argument that `length` goes by */
    uint8_t width;        /* the integers in one item */
    bool unless_in_place; /* it is ignored if the first argument is MPI_IN_PLACE */
    uint8_t root;         /* if it counts only at the root: the argument that names that, before the communicator */
};

struct wide_procedure {
    const char *name;
    const struct wide_argument *arguments;
    uint8_t count, strings;
    enum object_kind holder_kind;
    uint8_t holder;                   /* the argument on whose object errors are raised, unless the kind is 0 */
    fortran_function *narrow, *large; /* either may be NULL */
};

/* The most that an entry point takes, with ierror and the lengths of strings. */
enum { MOST_WORDS = 14 };

/* The rest are the procedure's arguments, then the lengths of its strings. */
void wide_call(const struct wide_procedure *procedure, int64_t *ierror, ...);
