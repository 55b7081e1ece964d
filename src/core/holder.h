/* What communicators, windows, files and sessions begin with: errors are raised on them. */
#pragma once

#include "base/object.h"

#include <mpi.h>

struct errhandler {
    struct object object;
    enum object_kind serves; /* the kind of holder that a user's function is for */
    enum language language;
    void (*function)(void); /* NULL for the predefined handlers */
};

struct holder {
    struct object object;
    struct errhandler *errhandler; /* a reference */
    struct attribute *attributes;
    char name[MPI_MAX_OBJECT_NAME];
};

static inline struct errhandler *errhandler_predefined(MPI_Errhandler handle)
{
    return (struct errhandler *)predefined_objects[(uintptr_t)handle];
}

/* Takes a reference to `errhandler`. */
void holder_init(struct holder *holder, enum object_kind kind, void (*destroy)(struct object *),
                 struct errhandler *errhandler);

/* Releases what the holder refers to. Its attributes have been deleted by then. */
void holder_clear(struct holder *holder);
