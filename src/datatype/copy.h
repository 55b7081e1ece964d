/* The inner loops of packing. A call of memcpy costs more than a small block does, so each size has its own loop. */
#pragma once

#include "base/compiler.h"

#include <stdint.h>
#include <string.h>

/* Copies from `unit` to twice as many bytes in two moves, which may overlap. */
static ALWAYS_INLINE void copy_ends(char *restrict to, const char *restrict from, size_t bytes, size_t unit)
{
    memcpy(to, from, unit);
    if (!__builtin_constant_p(bytes) || bytes != unit) memcpy(to + bytes - unit, from + bytes - unit, unit);
}

/* `bytes` is not 0. */
static ALWAYS_INLINE void copy_block(char *restrict to, const char *restrict from, size_t bytes)
{
    if (bytes > 64)
        memcpy(to, from, bytes);
    else if (bytes >= 32)
        copy_ends(to, from, bytes, 32);
    else if (bytes >= 16)
        copy_ends(to, from, bytes, 16);
    else if (bytes >= 8)
        copy_ends(to, from, bytes, 8);
    else if (bytes >= 4)
        copy_ends(to, from, bytes, 4);
    else if (bytes >= 2)
        copy_ends(to, from, bytes, 2);
    else
        *to = *from;
}

/* Each copies `count` blocks of `bytes`. */
void copy_strided(char *to, int64_t to_stride, const char *from, int64_t from_stride, int64_t count, size_t bytes);
void copy_from_places(char *to, const char *origin, const int64_t *places, int64_t count, size_t bytes);
void copy_to_places(char *origin, const int64_t *places, const char *from, int64_t count, size_t bytes);
