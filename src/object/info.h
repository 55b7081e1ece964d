/* Info objects: keys with values, in the order of their first setting. Readers take NULL for an empty one. */
#pragma once

#include "base/object.h"

struct info {
    struct object object;
    int count;
    struct info_entry {
        char *key, *value;
    } * entries;
};

struct info *info_new(void);
struct info *info_duplicate(const struct info *info);
void info_set(struct info *info, const char *key, const char *value);
void info_set_number(struct info *info, const char *key, int64_t value);

/* Says whether the key was set. */
bool info_delete(struct info *info, const char *key);

/* NULL when the key is not set. */
const char *info_get(const struct info *info, const char *key);

/* `otherwise` when the key is not set, or is neither true nor false. */
bool info_get_switch(const struct info *info, const char *key, bool otherwise);
