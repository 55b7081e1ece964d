/* The blocks of glibc's malloc, found from the headers that it keeps before them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct heap_block {
    uintptr_t start, end; /* malloc rounds a size up */
    bool is_free;
};

/* The block in which a mapped address lies. It fails for another allocator, for the heaps of further threads, for the
 * middle of a block that has a mapping of its own, and when searching has been too costly of late. */
bool heap_find_block(uintptr_t address, struct heap_block *block);
