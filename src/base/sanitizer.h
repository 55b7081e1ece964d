/* The user's sanitizer, if the program has one. Otherwise these functions are null. */
#pragma once

#include <stddef.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
__attribute__((weak)) int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *block, size_t size),
                                                                    void (*)(const volatile void *block));
__attribute__((weak)) size_t __asan_get_alloc_stack(void *block, void **frames, size_t most, int *thread);
__attribute__((weak)) void __lsan_ignore_object(const void *block);
__attribute__((weak)) void __lsan_disable(void);
// NOLINTEND(bugprone-reserved-identifier)

static inline void sanitizer_ignore_release(const volatile void *block)
{
}
