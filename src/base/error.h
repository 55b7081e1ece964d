/* Error values. Functions that can fail return MPI_SUCCESS or an MPI error code, and a code made here carries its
 * story: what was wrong, with which value, and on a second line the cure. The newest 212 stories are kept. */
#pragma once

#include "base/compiler.h"

#include <mpi.h>
#include <stdbool.h>

COLD PRINTF_LIKE(2) int error_record(int error_class, const char *format, ...);

/* Tells the compiler that a new error is never MPI_SUCCESS. */
static inline int error_nonzero(int code)
{
    if (code == MPI_SUCCESS) __builtin_unreachable();
    return code;
}

#define error_new(error_class, ...) error_nonzero(error_record(error_class, __VA_ARGS__))

/* Puts "`context`: " before the story of `code`, and returns the code that tells the longer one. */
COLD int error_add_context(int code, const char *context);

/* Whether it is a predefined class of an error, other than MPI_T's. */
bool error_is_class(int number);

/* The class of one of the library's own codes, or MPI_UNDEFINED for any other number. */
int error_class_of(int code);

/* The story of `code`, or NULL when it is a bare class or its story has been forgotten. */
const char *error_story(int code);
