#include "base/copy.h"

#if defined(__x86_64__)
#define WITH_AVX2 __attribute__((target("avx2")))
#define IS_INTEL_WITH_AVX2 (__builtin_cpu_is("intel") && __builtin_cpu_supports("avx2"))
#else
#define WITH_AVX2
#define IS_INTEL_WITH_AVX2 false
#endif

typedef char half_line __attribute__((vector_size(CACHE_LINE / 2), aligned(1), may_alias));

/* Only where the gain has been measured. */
bool copy_looks_ahead(void)
{
    return IS_INTEL_WITH_AVX2;
}

static ALWAYS_INLINE void ask_for_lines(char *to, const char *from)
{
    __builtin_prefetch(from);
    prefetch_to_write(to);
}

/* It asks for nothing past the ends, where another core may be at work. */
static WITH_AVX2 void copy_looking_ahead(char *to, const char *from, size_t bytes)
{
    size_t done = 0;

    for (size_t line = 0; line < COPY_LOOKAHEAD; line += CACHE_LINE) ask_for_lines(to + line, from + line);
    for (; done + COPY_LOOKAHEAD < bytes; done += CACHE_LINE) {
        ask_for_lines(to + done + COPY_LOOKAHEAD, from + done + COPY_LOOKAHEAD);
        ((half_line *)(to + done))[0] = ((const half_line *)(from + done))[0];
        ((half_line *)(to + done))[1] = ((const half_line *)(from + done))[1];
    }
    memcpy(to + done, from + done, bytes - done);
}

void copy_long(char *to, const char *from, size_t bytes)
{
    if (copy_looks_ahead())
        copy_looking_ahead(to, from, bytes);
    else
        memcpy(to, from, bytes);
}
