#include "object/info.h"

#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

static void clear(struct info_entry *entry)
{
    free(entry->key);
    free(entry->value);
}

static void destroy(struct object *object)
{
    struct info *info = (struct info *)object;

    for (int i = 0; i < info->count; i++) clear(&info->entries[i]);
    free(info->entries);
    free(info);
}

struct info *info_new(void)
{
    struct info *info = NEW(struct info);

    object_init(&info->object, OBJECT_INFO, destroy);
    return info;
}

static void append(struct info *info, const char *key, const char *value)
{
    info->entries = memory_resize(info->entries, info->count + 1, sizeof *info->entries);
    info->entries[info->count++] = (struct info_entry){memory_format("%s", key), memory_format("%s", value)};
}

struct info *info_duplicate(const struct info *info)
{
    struct info *copy = info_new();

    for (int i = 0; info && i < info->count; i++) append(copy, info->entries[i].key, info->entries[i].value);
    return copy;
}

static struct info_entry *find(const struct info *info, const char *key)
{
    for (int i = 0; info && i < info->count; i++)
        if (!strcmp(info->entries[i].key, key)) return &info->entries[i];
    return NULL;
}

void info_set(struct info *info, const char *key, const char *value)
{
    struct info_entry *entry = find(info, key);

    if (entry) {
        char *old = entry->value;
        entry->value = memory_format("%s", value);
        free(old);
    } else {
        append(info, key, value);
    }
}

void info_set_number(struct info *info, const char *key, int64_t value)
{
    char *text = memory_format("%" PRId64, value);

    info_set(info, key, text);
    free(text);
}

bool info_delete(struct info *info, const char *key)
{
    struct info_entry *entry = find(info, key);

    if (!entry) return false;
    clear(entry);
    memmove(entry, entry + 1, (info->entries + --info->count - entry) * sizeof *entry);
    return true;
}

const char *info_get(const struct info *info, const char *key)
{
    const struct info_entry *entry = find(info, key);

    return entry ? entry->value : NULL;
}

bool info_get_switch(const struct info *info, const char *key, bool otherwise)
{
    const char *text = info_get(info, key);
    bool value;

    return text && text_parse_switch(text, &value) ? value : otherwise;
}
