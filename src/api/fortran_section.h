/* Datatypes that reach into Fortran's array sections. */
#pragma once

#include "api/fortran.h"

/* See `section_type` in fortran.h. This returns its error without raising it. */
int section_make_type(const struct fortran_section *section, int partitions, MPI_Count count, MPI_Datatype handle,
                      MPI_Datatype *result);
