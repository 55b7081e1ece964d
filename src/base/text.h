/* Values as people type them. Case does not matter, nor white space at either end. Each parser says whether the whole
 * text was a value. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A copy without the white space at its ends. The caller frees it. */
char *text_trimmed(const char *text);

/* The position of `word` among choices written as "a|b|c", or -1. */
int text_find_choice(const char *word, const char *choices);

bool text_parse_switch(const char *text, bool *value);
bool text_parse_number(const char *text, int *value); /* whole, and not negative */
bool text_parse_size(const char *text, int64_t *bytes);
bool text_parse_duration(const char *text, int64_t *nanoseconds); /* seconds without a unit */

/* How many characters must be inserted, deleted or changed to turn one word into the other. */
int text_distance(const char *a, const char *b);

/* FNV-1a, of the text exactly as it is. */
uint64_t text_hash(const char *text);
