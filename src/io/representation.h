/* The data representations of files, and conversion between them and memory. */
#pragma once

#include "datatype/datatype.h"

struct representation {
    char name[MPI_MAX_DATAREP_STRING];
    enum { REPRESENTATION_NATIVE, REPRESENTATION_EXTERNAL32, REPRESENTATION_USER } kind;

    /* The rest is a user's. A conversion function may be NULL. */
    void (*read)(void), (*write)(void);
    bool large; /* they take their count as an MPI_Count */
    MPI_Datarep_extent_function *extent;
    void *extra_state;
    const struct representation *next;
};

/* NULL when there is none. */
const struct representation *representation_named(const char *name);

/* Keeps a copy for as long as the process lives. */
void representation_register(const struct representation *representation);

/* `type` as it lies in a file, with one reference. */
int representation_layout(const struct representation *representation, struct datatype *type, struct datatype **layout);

/* A buffer of the user's, and its data in a representation. All zeros is one that has not begun. */
struct conversion {
    const struct representation *representation;
    struct buffer data;  /* holds a reference to its type */
    MPI_Count item_size; /* of one item in the file */
    char *stored;        /* NULL when the data needs no converting */
};

/* Gives the buffer that is to move to or from the file, and for a write fills it. */
int conversion_begin(struct conversion *conversion, const struct representation *representation,
                     const struct buffer *data, bool writes, struct buffer *stored);

/* Ends it after `moved` bytes of the file, converting them first if they were read. Gives their size in memory. */
int conversion_end(struct conversion *conversion, bool were_read, MPI_Count moved, MPI_Count *bytes);
