/* Allocation for the library's own bookkeeping, which ends the process when memory runs out. Memory whose size the
 * user chooses comes from malloc instead, and its lack is MPI_ERR_NO_MEM. All of it is returned with free. */
#pragma once

#include "base/compiler.h"

#include <stdlib.h>

#define NEW(type) ((type *)memory_zeroed(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_zeroed(count, sizeof(type)))

__attribute__((malloc, returns_nonnull)) void *memory_allocate(size_t bytes);
__attribute__((malloc, returns_nonnull)) void *memory_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *memory, size_t count, size_t size);
__attribute__((malloc, returns_nonnull)) void *memory_duplicate(const void *source, size_t bytes);
__attribute__((malloc, returns_nonnull)) PRINTF_LIKE(1) char *memory_format(const char *format, ...);

/* Makes room for one more item in an array of `count` that has only grown in this way, from NULL. */
__attribute__((returns_nonnull)) void *memory_grow(void *array, size_t count, size_t size);

/* Zeroed memory of which only the pages in use exist. From 0 bytes it is made, and to 0 bytes freed. */
void *memory_resize_sparse(void *memory, size_t bytes, size_t new_bytes);
