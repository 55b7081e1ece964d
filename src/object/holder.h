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

void holder_set_errhandler(struct holder *holder, struct errhandler *errhandler);

/* What new files begin with, and MPI_FILE_NULL has. It is no reference. */
struct errhandler *errhandler_for_files(void);

/* Stands for MPI_FILE_NULL, which has an error handler but is no file. */
extern struct holder holder_of_no_file;

/* Keeps as much of `text` as fits an object's name, without its trailing spaces. */
void name_assign(char name[MPI_MAX_OBJECT_NAME], const char *text);
