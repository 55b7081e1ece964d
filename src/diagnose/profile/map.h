/* A hash table from numbers that are not 0 to a number or a pointer. It starts zeroed, and nothing is taken out. */
#pragma once

#include "base/compiler.h"

#include <stdint.h>

struct mapping {
    uint64_t key;
    union {
        int64_t number;
        void *pointer;
    };
};

struct map {
    struct mapping *slots;
    uint32_t capacity, count;
};

#define for_each_mapping(at, map)                                                            \
    for (struct mapping *at = (map)->slots; at && at < (map)->slots + (map)->capacity; at++) \
        if (at->key)

/* Where a key is, unless it has collided. The map must not be empty. */
static ALWAYS_INLINE struct mapping *map_home(const struct map *map, uint64_t key)
{
    return &map->slots[(uint32_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 40) & (map->capacity - 1)];
}

/* NULL if the key is not there. */
struct mapping *map_find(const struct map *map, uint64_t key);

/* A key that is new has the value 0. The result holds until the next one is added. */
struct mapping *map_enter(struct map *map, uint64_t key);
