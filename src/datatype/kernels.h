/* The loops of the predefined reductions. They work on packed data at any alignment, and `out` may be either input. */
#pragma once

#include "datatype/predefined.h"

typedef void kernel(const void *left, const void *right, void *out, size_t bytes);

/* NULL where the standard does not define the operation on the type. */
kernel *kernel_for(MPI_Op op, const struct basic *basic);

/* Whether values of this type can be compared here. */
bool kernel_can_compare(const struct basic *basic);

/* MPI_MAXLOC for a `sign` of 1 and MPI_MINLOC for -1. */
void kernel_locate(int sign, const struct basic *value, const struct basic *index, const char *left, const char *right,
                   char *out, size_t bytes);
