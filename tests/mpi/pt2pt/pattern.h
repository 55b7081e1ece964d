/* Data whose every byte says which message it belongs to, and the ring of ranks that these tests send around. */
#pragma once

#include "support/expect.h"

#include <stdlib.h>

#define WORLD MPI_COMM_WORLD

static inline int next_rank(void)
{
    return (world_rank + 1) % world_size;
}

static inline int previous_rank(void)
{
    return (world_rank + world_size - 1) % world_size;
}

static inline unsigned char pattern_at(size_t index, int seed)
{
    return (unsigned char)(index * 7 + (index >> 8) + (size_t)seed * 31 + 1);
}

static inline unsigned char *pattern_new(size_t bytes, int seed)
{
    unsigned char *data = malloc(bytes + 1);

    for (size_t i = 0; i < bytes; i++) data[i] = pattern_at(i, seed);
    return data;
}

static inline void expect_pattern(const unsigned char *data, size_t bytes, int seed)
{
    for (size_t i = 0; i < bytes; i++)
        if (data[i] != pattern_at(i, seed)) FAIL("byte %zu of %zu is wrong in message %d", i, bytes, seed);
}

static inline int count_of(const MPI_Status *status, MPI_Datatype type)
{
    int count;

    MPI_Get_count(status, type, &count);
    return count;
}
