#include "base/settings.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/site_file.h"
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

static const struct setting *setting_named(const char *name)
{
    for (int i = 0; i < setting_count; i++)
        if (!strcmp(name, setting_table[i].name)) return &setting_table[i];
    return NULL;
}

static const char *cure_for_name(const char *name)
{
    static char cure[96];
    int least_distance = 4;

    strcpy(cure, "weft-info lists the settings.");
    for (int i = 0; i < setting_count; i++) {
        int distance = text_distance(name, setting_table[i].name);
        if (distance >= least_distance) continue;
        least_distance = distance;
        snprintf(cure, sizeof cure, "Did you mean %s?", setting_table[i].name);
    }
    return cure;
}

/* ---- The site's defaults ---- */

static char *site_faults;

static void note_site_fault(int line, const char *story)
{
    char *before = site_faults;

    site_faults = memory_format("%s%s%s, line %d, is ignored: %s", before ? before : "", before ? "\n" : "",
                                site_file()->path, line, story);
    free(before);
}

static int check_site_line(const struct site_line *line)
{
    if (!line->name) return error_new(MPI_ERR_ARG, "it is not of the form NAME=VALUE");
    if (!strncmp(line->name, "FI_", strlen("FI_"))) return MPI_SUCCESS;

    const struct setting *setting = setting_named(line->name);
    if (setting) return setting_assign(setting, line->value);
    return error_new(MPI_ERR_ARG, "%.100s is not a setting\n%s", line->name, cure_for_name(line->name));
}

/* They go into the environment, where libfabric looks too. */
static void take_site_defaults(void)
{
    const struct site_file *file = site_file();

    if (file->error) site_faults = memory_format("cannot read %s: %s", file->path, strerror(file->error));
    for (struct site_line *line = file->lines; line; line = line->next) {
        int err = check_site_line(line);
        const char *users = err ? NULL : getenv(line->name);

        if (err) note_site_fault(line->number, error_story(err));
        line->is_in_effect = !err && line == site_line_of(line->name) && (!users || text_find_choice(users, "") == 0);
        if (line->is_in_effect) setenv(line->name, line->value, true);
    }
}

const char *settings_site_faults(void)
{
    return site_faults;
}

/* ---- Loading ---- */

int settings_load(void)
{
    static bool loaded;
    static int result;

    if (!loaded) take_site_defaults();
    for (int i = 0; i < setting_count && !loaded; i++) {
        const char *text = getenv(setting_table[i].name);
        setting_assign(&setting_table[i], "");
        if (text && !result) result = setting_assign(&setting_table[i], text);
    }
    loaded = true;
    return result;
}

void settings_warn_of_unknown(void)
{
    if (site_faults) log_once("warning: %s", site_faults);
    for (char **variable = environ; *variable; variable++) {
        if (strncasecmp(*variable, PREFIX, strlen(PREFIX)) != 0) continue;
        char *name = memory_format("%.*s", (int)strcspn(*variable, "="), *variable);
        if (!setting_named(name))
            log_once("warning: %s is not a setting, and is ignored\n%s", name, cure_for_name(name));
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
