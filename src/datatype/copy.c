#include "datatype/copy.h"

/* Calls `loop` with a constant for the sizes of the basic types. */
#define FOR_SIZE(bytes, loop, ...)         \
    switch (bytes) {                       \
    case 1: loop(__VA_ARGS__, 1); break;   \
    case 2: loop(__VA_ARGS__, 2); break;   \
    case 4: loop(__VA_ARGS__, 4); break;   \
    case 8: loop(__VA_ARGS__, 8); break;   \
    case 16: loop(__VA_ARGS__, 16); break; \
    default: loop(__VA_ARGS__, bytes);     \
    }

static ALWAYS_INLINE void strided_loop(char *restrict to, int64_t to_stride, const char *restrict from,
                                       int64_t from_stride, int64_t count, size_t bytes)
{
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) copy_block(to + i * to_stride, from + i * from_stride, bytes);
}

/* Packed data often goes to cache lines that another core has just read, where stores wait in line. Whole vectors take
 * fewer places in that line. Returns how many of the blocks it has copied. */
static int64_t gather_words(char *restrict to, const char *restrict from, int64_t stride, int64_t count)
{
    typedef uint64_t vector __attribute__((vector_size(16)));

#pragma GCC unroll 4
    for (int64_t i = 0; i + 1 < count; i += 2) {
        uint64_t first, second;

        memcpy(&first, from + i * stride, sizeof first);
        memcpy(&second, from + (i + 1) * stride, sizeof second);
        memcpy(to + i * sizeof first, &(vector){first, second}, sizeof(vector));
    }
    return count & ~1;
}

void copy_strided(char *to, int64_t to_stride, const char *from, int64_t from_stride, int64_t count, size_t bytes)
{
    if (bytes == 8 && to_stride == 8) {
        int64_t done = gather_words(to, from, from_stride, count);

        if (done < count) memcpy(to + done * 8, from + done * from_stride, 8);
        return;
    }
    FOR_SIZE(bytes, strided_loop, to, to_stride, from, from_stride, count)
}

static ALWAYS_INLINE void from_places_loop(char *restrict to, const char *origin, const int64_t *places, int64_t count,
                                           size_t bytes)
{
    for (int64_t i = 0; i < count; i++) copy_block(to + i * bytes, origin + places[i], bytes);
}

void copy_from_places(char *to, const char *origin, const int64_t *places, int64_t count, size_t bytes)
{
    FOR_SIZE(bytes, from_places_loop, to, origin, places, count)
}

static ALWAYS_INLINE void to_places_loop(char *origin, const int64_t *restrict places, const char *restrict from,
                                         int64_t count, size_t bytes)
{
    for (int64_t i = 0; i < count; i++) copy_block(origin + places[i], from + i * bytes, bytes);
}

void copy_to_places(char *origin, const int64_t *places, const char *from, int64_t count, size_t bytes)
{
    FOR_SIZE(bytes, to_places_loop, origin, places, from, count)
}
