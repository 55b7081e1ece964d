#include "diagnose/profile/map.h"

#include "base/memory.h"

enum { FIRST_CAPACITY = 8 };

static struct mapping *slot_for(const struct map *map, uint64_t key)
{
    struct mapping *slot = map_home(map, key);

    while (slot->key && slot->key != key) slot = slot + 1 < map->slots + map->capacity ? slot + 1 : map->slots;
    return slot;
}

struct mapping *map_find(const struct map *map, uint64_t key)
{
    struct mapping *slot = map->count ? slot_for(map, key) : NULL;

    return slot && slot->key ? slot : NULL;
}

static void grow(struct map *map)
{
    uint32_t capacity = MAX(2 * map->capacity, FIRST_CAPACITY);
    struct map larger = {NEW_ARRAY(struct mapping, capacity), capacity, map->count};

    for_each_mapping(mapping, map) *slot_for(&larger, mapping->key) = *mapping;
    free(map->slots);
    *map = larger;
}

struct mapping *map_enter(struct map *map, uint64_t key)
{
    struct mapping *slot = map_find(map, key);

    if (slot) return slot;
    if (2 * ++map->count > map->capacity) grow(map);
    slot = slot_for(map, key);
    slot->key = key;
    return slot;
}
