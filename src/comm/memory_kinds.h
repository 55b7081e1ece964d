/* Memory allocation kinds: lists such as "mpi,system" or "mpi:alloc_mem". Only the host's memory is supported. */
#pragma once

#include <stdbool.h>

/* The supported kinds among `requested`, which may be NULL, and then the defaults. The caller frees the list. */
char *memory_kinds_granted(const char *requested);

bool memory_kinds_are_supported(const char *kinds);
