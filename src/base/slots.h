/* A table that gives pointers small numbers, in constant time, and reuses the numbers. All zeros is an empty one. */
#pragma once

#include <stdint.h>

struct slots {
    uintptr_t *entries; /* a pointer, or `next free * 2 + 1` */
    uint32_t used, capacity, first_free;
};

uint32_t slots_add(struct slots *slots, void *pointer);
void slots_remove(struct slots *slots, uint32_t number);
void slots_clear(struct slots *slots);

/* NULL for any number that is not in use, so a number from the wire or the user is safe to look up. */
static inline void *slots_find(const struct slots *slots, uint64_t number)
{
    return number < slots->used && !(slots->entries[number] & 1) ? (void *)slots->entries[number] : (void *)0;
}
