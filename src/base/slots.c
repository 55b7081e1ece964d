#include "base/slots.h"

#include "base/memory.h"

uint32_t slots_add(struct slots *slots, void *pointer)
{
    uint32_t number = slots->first_free;

    if (number < slots->used) {
        slots->first_free = slots->entries[number] / 2;
    } else {
        if (slots->used == slots->capacity) {
            slots->capacity = MAX(2 * slots->capacity, 64);
            slots->entries = memory_resize(slots->entries, slots->capacity, sizeof *slots->entries);
        }
        slots->first_free = ++slots->used;
    }
    slots->entries[number] = (uintptr_t)pointer;
    return number;
}

void slots_remove(struct slots *slots, uint32_t number)
{
    slots->entries[number] = (uintptr_t)slots->first_free * 2 + 1;
    slots->first_free = number;
}

void slots_clear(struct slots *slots)
{
    free(slots->entries);
    *slots = (struct slots){0};
}
