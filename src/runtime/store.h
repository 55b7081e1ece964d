/* Values by name, for where no launcher keeps them: in a job of one, and in mpiexec itself. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct stored {
    struct stored *next;
    char *key;
    size_t size;
    char value[];
};

/* A store is a pointer to its newest entry, which hides older ones with its key. */
void store_add(struct stored **store, const char *key, const void *value, size_t size);
const struct stored *store_find(const struct stored *store, const char *key);
bool store_remove(struct stored **store, const char *key);
