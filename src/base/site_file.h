/* A site's defaults for all users: lines of NAME=VALUE in the installation's etc/weft.conf, or in $WEFT_SITE_FILE. */
#pragma once

#include <stdbool.h>

struct site_line {
    struct site_line *next;
    int number;
    char *name, *value; /* both NULL for a line that is not of that form */
    bool is_in_effect;  /* it is sound, and the user has not set that variable */
};

struct site_file {
    char *path;
    int error; /* an errno. That the installation has no such file is none. */
    struct site_line *lines;
};

/* The first call reads it. */
const struct site_file *site_file(void);

/* The last line that sets `name`, or NULL. */
const struct site_line *site_line_of(const char *name);
