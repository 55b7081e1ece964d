/* A growing list of strings, such as a command line or an environment. Start it zeroed. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdio.h>

struct words {
    char **items; /* ends with NULL, as argv does, but is itself NULL while the list is empty */
    int count;
};

PRINTF_LIKE(2) void words_format(struct words *words, const char *format, ...);
void words_add(struct words *words, const char *word);

/* Adds all of a list that ends with NULL, and may be NULL. */
void words_add_all(struct words *words, char *const *more);

/* Adds the pieces of `text` between any of the separators, except empty ones. */
void words_split(struct words *words, const char *text, const char *separators);

/* Adds NAME=VALUE in place of any earlier value of NAME. */
void words_assign(struct words *environment, const char *assignment);

/* The VALUE of NAME=VALUE, or NULL. */
const char *words_value(const struct words *environment, const char *name);

bool words_contain(const struct words *words, const char *word);

/* The caller frees the result. */
char *words_join(const struct words *words, const char *separator);

/* Prints a line that a shell reads back as the same words. */
void words_print(const struct words *words, FILE *file);

void words_free(struct words *words);
