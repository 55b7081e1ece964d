/* Hints to the compiler, and the few macros that every room uses. */
#pragma once

#include <stddef.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
/* For the definition of a function that other files call: the linker inlines it, and has a copy for when it cannot. */
#if defined(__clang__)
#define FAST_PATH __attribute__((always_inline))
#else
#define FAST_PATH ALWAYS_INLINE
#endif
#define COLD __attribute__((cold))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

#define CACHE_LINE 64

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* gcc warns of atomic_thread_fence under ThreadSanitizer, which cannot see the other process that this is for. */
static inline void memory_fence(void)
{
#if defined(__x86_64__)
    /* The compiler's own locks the word at the top of the stack, for which a return then has to wait. */
    __asm__ volatile("lock addl $0, -64(%%rsp)" ::: "memory", "cc");
#else
    __sync_synchronize();
#endif
}

/* Tells the processor that this is a spin loop. */
static inline void cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* The compiler emits the instruction only when told that every processor has it, but those without it ignore it. */
static inline void prefetch_to_write(const void *address)
{
#if defined(__x86_64__)
    __asm__("prefetchw %0" : : "m"(*(const char *)address));
#else
    __builtin_prefetch(address, 1);
#endif
}
