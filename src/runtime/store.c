#include "runtime/store.h"

#include "base/memory.h"

#include <string.h>

void store_add(struct stored **store, const char *key, const void *value, size_t size)
{
    struct stored *entry = memory_allocate(sizeof *entry + size);

    *entry = (struct stored){.next = *store, .key = memory_format("%s", key), .size = size};
    memcpy(entry->value, value, size);
    *store = entry;
}

const struct stored *store_find(const struct stored *store, const char *key)
{
    while (store && strcmp(store->key, key) != 0) store = store->next;
    return store;
}

bool store_remove(struct stored **store, const char *key)
{
    while (*store && strcmp((*store)->key, key) != 0) store = &(*store)->next;

    struct stored *entry = *store;
    if (!entry) return false;
    *store = entry->next;
    free(entry->key);
    free(entry);
    return true;
}
