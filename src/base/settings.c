#include "base/settings.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "WEFT_"

struct settings settings;

const struct setting setting_table[] = {
#define SETTING(field, name, kind, ...) {PREFIX #name, SETTING_##kind, __VA_ARGS__, &settings.field},
#include "base/settings.def"
#undef SETTING
};
const int setting_count = COUNT_OF(setting_table);

static bool parse(const struct setting *setting, const char *text)
{
    switch (setting->kind) {
    case SETTING_SWITCH: return text_parse_switch(text, setting->value);
    case SETTING_NUMBER: return text_parse_number(text, setting->value);
    case SETTING_SIZE: return text_parse_size(text, setting->value);
    case SETTING_DURATION: return text_parse_duration(text, setting->value);
    case SETTING_CHOICE: {
        int position = text_find_choice(text, setting->choices);
        bool is_on;
        if (!strncmp(setting->choices, "off|on|", strlen("off|on|")) && text_parse_switch(text, &is_on))
            position = is_on;
        if (position >= 0) *(int *)setting->value = position;
        return position >= 0;
    }
    case SETTING_TEXT: free(*(char **)setting->value); *(char **)setting->value = text_trimmed(text);
    }
    return true;
}

int setting_assign(const struct setting *setting, const char *text)
{
    static const char *const wanted[] = {
        [SETTING_SWITCH] = "1 or 0 (or yes, no, on, off)",
        [SETTING_NUMBER] = "a whole number that is not negative",
        [SETTING_SIZE] = "a size such as 4096, 64k or 16m",
        [SETTING_DURATION] = "a time such as 10, 500ms or 2m",
        [SETTING_CHOICE] = "one of ",
    };
    bool blank = text_find_choice(text, "") == 0;

    if (parse(setting, blank ? setting->default_text : text)) return MPI_SUCCESS;
    return error_new(MPI_ERR_ARG, "%s has the bad value \"%.100s\"\nSet it to %s%s.", setting->name, text,
                     wanted[setting->kind], setting->choices);
}

int settings_load(void)
{
    static bool loaded;
    static int result;

    for (int i = 0; i < setting_count && !loaded; i++) {
        const char *text = getenv(setting_table[i].name);
        setting_assign(&setting_table[i], "");
        if (text && !result) result = setting_assign(&setting_table[i], text);
    }
    loaded = true;
    return result;
}

static void warn_if_unknown(const char *name)
{
    const struct setting *nearest = NULL;
    int least_distance = 4;

    for (int i = 0; i < setting_count; i++) {
        if (!strcmp(name, setting_table[i].name)) return;
        int distance = text_distance(name, setting_table[i].name);
        if (distance < least_distance) least_distance = distance, nearest = &setting_table[i];
    }
    if (nearest)
        log_once("warning: %s is not a setting, and is ignored\nDid you mean %s?", name, nearest->name);
    else
        log_once("warning: %s is not a setting, and is ignored\nweft-info lists the settings.", name);
}

void settings_warn_of_unknown(void)
{
    for (char **variable = environ; *variable; variable++) {
        if (strncasecmp(*variable, PREFIX, strlen(PREFIX)) != 0) continue;
        char *name = memory_format("%.*s", (int)strcspn(*variable, "="), *variable);
        warn_if_unknown(name);
        free(name);
    }
}

static void format_size(int64_t bytes, char *text, size_t capacity)
{
    static const char *const units[] = {"", "k", "m", "g"};
    size_t unit = 0;

    for (; bytes && bytes % 1024 == 0 && unit + 1 < COUNT_OF(units); unit++) bytes /= 1024;
    snprintf(text, capacity, "%" PRId64 "%s", bytes, units[unit]);
}

void setting_format(const struct setting *setting, char *text, size_t capacity)
{
    switch (setting->kind) {
    case SETTING_SWITCH: snprintf(text, capacity, "%d", *(bool *)setting->value); break;
    case SETTING_NUMBER: snprintf(text, capacity, "%d", *(int *)setting->value); break;
    case SETTING_SIZE: format_size(*(int64_t *)setting->value, text, capacity); break;
    case SETTING_TEXT: snprintf(text, capacity, "%s", *(char **)setting->value); break;
    case SETTING_DURATION: {
        int64_t duration = *(int64_t *)setting->value;
        bool whole = duration % SECOND == 0;
        snprintf(text, capacity, "%" PRId64 "%s", duration / (whole ? SECOND : MILLISECOND), whole ? "s" : "ms");
        break;
    }
    case SETTING_CHOICE: {
        const char *choice = setting->choices;
        for (int i = 0; i < *(int *)setting->value; i++) choice = strchr(choice, '|') + 1;
        snprintf(text, capacity, "%.*s", (int)strcspn(choice, "|"), choice);
    }
    }
}
