/* Contiguous copies of the array sections of one call. */
#pragma once

#include "api/fortran.h"

struct staging;

/* Makes `*staging` if it is NULL. Returns the copy, or NULL when memory is lacking. */
void *staging_add(struct staging **staging, const struct fortran_section *section, bool written);

/* Writes the results back to the sections and frees the copies: now, or with a `request`, in step with that. */
void staging_end(struct staging *staging, MPI_Request request);
