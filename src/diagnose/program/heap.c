#include "diagnose/program/heap.h"

#include "base/compiler.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A chunk is this header and a block, which also has the use of the next header's first word. */
struct header {
    size_t size_before; /* of a free chunk before it; or in a mapping of its own, its offset there */
    size_t size;        /* with the flags */
};

enum { BEFORE_IS_USED = 1, IS_MAPPED = 2, FLAGS = 15, SMALLEST_CHUNK = 32, SMALLEST_MAPPING = 128 << 10 };

/* A search takes a step for each chunk that it passes. Each attempt earns some steps, and none is made while they are
 * owed, so the mean cost has a bound. */
enum { STEPS_EARNED = 1 << 10, MOST_STEPS_SAVED = 1 << 22 };

/* Other threads may be changing the chunks that are passed. */
static size_t size_word_at(uintptr_t chunk)
{
    return __atomic_load_n(&((const struct header *)chunk)->size, __ATOMIC_RELAXED);
}

static bool malloc_is_glibcs(void)
{
    Dl_info allocator, libc;

    return dladdr(dlsym(RTLD_DEFAULT, "malloc"), &allocator) &&
           dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc) && allocator.dli_fbase == libc.dli_fbase;
}

/* The field start_brk of proc_pid_stat(5), or 0. */
static uintptr_t read_first_break(void)
{
    enum { NAME_FIELD = 2, BREAK_FIELD = 47 };
    char line[2048] = "";
    FILE *file = fopen("/proc/self/stat", "re");

    if (!file) return 0;
    line[fread(line, 1, sizeof line - 1, file)] = 0;
    fclose(file);

    const char *field = strrchr(line, ')');
    for (int i = NAME_FIELD; field && i < BREAK_FIELD; i++) field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, 10) : 0;
}

/* Chunks follow one another from the first break to the present one. Nothing beyond the block that is looked for is
 * read, since only that block keeps the heap from shrinking. */
static bool search_main_heap(uintptr_t chunk, uintptr_t end, uintptr_t address, struct heap_block *block)
{
    static int64_t steps = MOST_STEPS_SAVED;

    steps = MIN(steps + STEPS_EARNED, MOST_STEPS_SAVED);
    if (steps <= 0) return false;
    for (; chunk + sizeof(struct header) <= address; steps--) {
        size_t size = size_word_at(chunk) & ~(size_t)BEFORE_IS_USED;
        if (size & FLAGS || size < SMALLEST_CHUNK || size > end - chunk) return false;

        uintptr_t next = chunk + size;
        if (address < next + offsetof(struct header, size)) {
            bool is_last = end - next < sizeof(struct header);
            *block = (struct heap_block){chunk + sizeof(struct header), next + offsetof(struct header, size),
                                         is_last || !(size_word_at(next) & BEFORE_IS_USED)};
            return true;
        }
        chunk = next;
    }
    return false;
}

static bool find_mapped_block(uintptr_t address, struct heap_block *block)
{
    size_t page = getpagesize();
    uintptr_t chunk = address - sizeof(struct header);

    if (address % sizeof(struct header) || !(address % page)) return false;

    const struct header *header = (const struct header *)chunk;
    size_t size = header->size - IS_MAPPED;
    if (header->size_before != chunk % page || (chunk + size) % page || size < SMALLEST_MAPPING - page) return false;
    *block = (struct heap_block){address, chunk + size, false};
    return true;
}

bool heap_find_block(uintptr_t address, struct heap_block *block)
{
    static bool is_prepared, is_glibcs;
    static uintptr_t start;

    if (!is_prepared) {
        is_prepared = true;
        is_glibcs = malloc_is_glibcs();
        start = ROUND_UP(read_first_break(), sizeof(struct header));
    }
    if (!is_glibcs) return false;

    uintptr_t end = (uintptr_t)sbrk(0);
    if (start && start <= address && address < end) return search_main_heap(start, end, address, block);
    return find_mapped_block(address, block);
}
