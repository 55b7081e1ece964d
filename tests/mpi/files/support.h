/* What the tests of files share. */
#pragma once

#include "support/expect.h"

/* Collective. A name in the working directory that no other test uses. It lasts until the next call. */
const char *scratch_name(void);

/* Collective. Opens an empty file that is deleted on closing, and whose errors are fatal. */
MPI_File open_scratch(const char *name, MPI_Info info);

/* A new info object from keys and values, which end with NULL. */
MPI_Info info_of(const char *key, ...);

/* Shows each rank every world_size-th block of `length` ints, from its own rank on. */
void set_cyclic_view(MPI_File file, int length, const char *representation);

/* Collective. Makes every rank's writes visible to all. */
void publish(MPI_File file);

int count_of(const MPI_Status *status, MPI_Datatype type);
MPI_Offset size_of(MPI_File file);
