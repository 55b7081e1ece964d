#include "base/memory.h"

#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static void *insist(void *memory, size_t bytes)
{
    if (memory) return memory;
    log_message("out of memory while allocating %zu bytes\nGive the job more memory or fewer ranks a node, and check "
                "`ulimit -v`.",
                bytes);
    abort();
}

void *memory_allocate(size_t bytes)
{
    return insist(malloc(MAX(bytes, 1)), bytes);
}

void *memory_zeroed(size_t count, size_t size)
{
    return insist(calloc(MAX(count, 1), MAX(size, 1)), count * size);
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    return insist(reallocarray(memory, MAX(count, 1), size), count * size);
}

void *memory_grow(void *array, size_t count, size_t size)
{
    return count & (count - 1) ? array : memory_resize(array, MAX(2 * count, 1), size);
}

void *memory_duplicate(const void *source, size_t bytes)
{
    void *copy = memory_allocate(bytes);

    return bytes ? memcpy(copy, source, bytes) : copy;
}

char *memory_format(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return insist(length < 0 ? NULL : text, strlen(format));
}

void *memory_resize_sparse(void *memory, size_t bytes, size_t new_bytes)
{
    if (!new_bytes) {
        munmap(memory, bytes);
        return NULL;
    }
    memory = bytes ? mremap(memory, bytes, new_bytes, MREMAP_MAYMOVE)
                   : mmap(NULL, new_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(insist(memory == MAP_FAILED ? NULL : memory, new_bytes), new_bytes, MADV_NOHUGEPAGE);
    return memory;
}
