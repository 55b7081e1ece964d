/* Memory allocation kinds: lists such as "mpi,system" or "mpi:alloc_mem". Only the host's memory is supported. */
#pragma once

#include "object/comm.h"

#define MEMORY_KINDS "mpi_memory_alloc_kinds"
#define MEMORY_KINDS_ASSERTED "mpi_assert_memory_alloc_kinds"

/* The value of MEMORY_KINDS for a communicator, and for the windows and files made from it. */
const char *memory_kinds_of(const struct comm *comm);

/* The supported kinds among `requested`, which may be NULL, and then the defaults. The caller frees the list. */
char *memory_kinds_granted(const char *requested);

bool memory_kinds_are_supported(const char *kinds);
