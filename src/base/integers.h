/* A view of the user's array of counts or displacements, which are `int` in one form of a call and 64 bits wide in
 * the `_c` form. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct integers {
    const void *values;
    bool wide;
};

#define INTEGERS(array) ((struct integers){(array), sizeof(*(array)) == sizeof(int64_t)})

static inline int64_t integers_at(struct integers array, size_t index)
{
    return array.wide ? ((const int64_t *)array.values)[index] : ((const int *)array.values)[index];
}
