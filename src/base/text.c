#include "base/text.h"

#include "base/memory.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

struct unit {
    const char *spellings;
    long double factor;
};

char *text_trimmed(const char *text)
{
    while (isspace((unsigned char)*text)) text++;

    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1])) length--;
    return memory_format("%.*s", (int)length, text);
}

int text_find_choice(const char *word, const char *choices)
{
    char *bare = text_trimmed(word);
    int found = -1;

    for (int position = 0; found < 0; position++) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(bare) && !strncasecmp(bare, choices, length)) found = position;
        if (!choices[length]) break;
        choices += length + 1;
    }
    free(bare);
    return found;
}

bool text_parse_switch(const char *text, bool *value)
{
    int position = text_find_choice(text, "0|1|no|yes|off|on|false|true|n|y");

    if (position >= 0) *value = position % 2;
    return position >= 0;
}

/* Reads the digits itself, because strtod obeys the program's locale and accepts "nan". */
static bool parse_quantity(const char *text, const struct unit *units, size_t unit_count, int64_t *value)
{
    long double digits = 0, divisor = 1;

    while (isspace((unsigned char)*text)) text++;
    if (!isdigit((unsigned char)text[*text == '.'])) return false;
    while (isdigit((unsigned char)*text)) digits = digits * 10 + (*text++ - '0');
    if (*text == '.')
        for (text++; isdigit((unsigned char)*text); divisor *= 10) digits = digits * 10 + (*text++ - '0');

    for (size_t i = 0; i < unit_count; i++) {
        long double scaled = digits * units[i].factor / divisor;
        if (text_find_choice(text, units[i].spellings) < 0 || !(scaled < 0x1p62L)) continue;
        *value = (int64_t)scaled;
        return units[i].factor > 1 || *value == scaled;
    }
    return false;
}

bool text_parse_number(const char *text, int *value)
{
    int64_t wide;

    if (!parse_quantity(text, &(struct unit){"", 1}, 1, &wide) || wide > INT_MAX) return false;
    *value = (int)wide;
    return true;
}

bool text_parse_size(const char *text, int64_t *bytes)
{
    static const struct unit units[] = {
        {"|b|byte|bytes", 1}, {"k|kb|kib", 0x1p10L}, {"m|mb|mib", 0x1p20L}, {"g|gb|gib", 0x1p30L}};

    return parse_quantity(text, units, COUNT_OF(units), bytes);
}

bool text_parse_duration(const char *text, int64_t *nanoseconds)
{
    static const struct unit units[] = {{"ms", 1e6L},
                                        {"|s|sec|secs|second|seconds", 1e9L},
                                        {"m|min|mins|minute|minutes", 60e9L},
                                        {"h|hour|hours", 3600e9L}};

    return parse_quantity(text, units, COUNT_OF(units), nanoseconds);
}

int text_distance(const char *a, const char *b)
{
    int width = (int)strlen(b);
    int *row = NEW_ARRAY(int, width + 1);

    for (int j = 0; j <= width; j++) row[j] = j;
    for (; *a; a++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= width; j++) {
            int changed = diagonal + (toupper((unsigned char)*a) != toupper((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
        }
    }
    int distance = row[width];
    free(row);
    return distance;
}

uint64_t text_hash(const char *text)
{
    uint64_t value = 0xcbf29ce484222325;

    for (; *text; text++) value = (value ^ (unsigned char)*text) * 0x100000001b3;
    return value;
}
