/* The settings of settings.def, as read from the environment and the site's file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum setting_kind { SETTING_SWITCH, SETTING_NUMBER, SETTING_SIZE, SETTING_DURATION, SETTING_CHOICE, SETTING_TEXT };

#define SETTING_TYPE_SWITCH bool
#define SETTING_TYPE_NUMBER int
#define SETTING_TYPE_SIZE int64_t     /* bytes */
#define SETTING_TYPE_DURATION int64_t /* nanoseconds */
#define SETTING_TYPE_CHOICE int       /* the position among the choices */
#define SETTING_TYPE_TEXT char *      /* never NULL once loaded */

struct settings {
#define SETTING(field, name, kind, ...) SETTING_TYPE_##kind field;
#include "base/settings.def"
#undef SETTING
};

struct setting {
    const char *name; /* with its WEFT_ */
    enum setting_kind kind;
    const char *default_text, *choices, *category, *description;
    void *value; /* its field of `settings` */
};

extern struct settings settings;
extern const struct setting setting_table[];
extern const int setting_count;

/* Reads them. Only the first call does; later ones give its result again. */
int settings_load(void);

/* Warns of each WEFT_ variable that is no setting, with the name that was probably meant. */
void settings_warn_of_unknown(void);

/* What is wrong in the site's file, or NULL. That too is only warned of, since a user cannot mend it. */
const char *settings_site_faults(void);

/* Sets one setting from text as people type it: any case, spaces around it, `64k`, `1.5 MiB`, `500ms`, `yes`. */
int setting_assign(const struct setting *setting, const char *text);

/* Writes the current value in a form that setting_assign accepts. */
void setting_format(const struct setting *setting, char *text, size_t capacity);
