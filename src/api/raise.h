/* Raising errors. A body only returns its error, and the entry point raises it. */
#pragma once

#include "object/holder.h"

/* Calls the error handler of the object that `handle` names, and returns the code for the user. Without such an object
 * it uses MPI_FILE_NULL's handler for a file, and otherwise MPI_COMM_SELF's or the initial one. Until the program
 * chooses a handler for MPI_COMM_SELF, MPI_COMM_WORLD stands in for it. A call that is handed the error handler of an
 * object which it is to make passes that as `handle`. */
COLD int api_raise(const char *call, enum object_kind kind, const void *handle, int err);

/* Makes this thread's next api_raise use `holder`, for a call whose arguments do not show it. Returns `err`, and does
 * nothing for MPI_SUCCESS or a NULL holder. It keeps the holder alive until then. */
COLD int api_blame(struct holder *holder, int err);

/* What MPI_COMM_WORLD and MPI_COMM_SELF begin with, and what handles errors while they do not exist. */
struct errhandler *errhandler_initial(void);

/* An error handler that may be set on a holder of this kind. */
int check_errhandler(MPI_Errhandler handle, enum object_kind serves, struct errhandler **errhandler);

/* Runs an error handler for `holder`, which is NULL when it could not be made. Returns the code as the handler left
 * it. */
int errhandler_invoke(struct errhandler *errhandler, struct holder *holder, const char *call, int code);

/* Records that the program has set the handler of `holder`. */
void errhandler_note_choice(const struct holder *holder);
