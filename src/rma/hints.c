#include "rma/hints.h"

#include "base/memory.h"
#include "base/text.h"
#include "comm/memory_kinds.h"

#include <stdio.h>
#include <string.h>

#define ALIGNMENT_KEY "mpi_minimum_memory_alignment"

/* Each of these gives a value in its standard spelling, for the caller to free, or NULL for a malformed one. */

static char *spell_switch(const char *text)
{
    bool value;

    return text_parse_switch(text, &value) ? memory_format("%s", value ? "true" : "false") : NULL;
}

static char *spell_size(const char *text)
{
    int64_t bytes;

    return text_parse_size(text, &bytes) ? memory_format("%lld", (long long)bytes) : NULL;
}

static char *spell_alignment(const char *text)
{
    int64_t bytes;

    return text_parse_size(text, &bytes) && __builtin_popcountll(bytes) == 1 ? spell_size(text) : NULL;
}

static char *spell_ops(const char *text)
{
    int choice = text_find_choice(text, "same_op|same_op_no_op");

    return choice < 0 ? NULL : memory_format("same_op%s", choice ? "_no_op" : "");
}

static char *spell_kinds(const char *text)
{
    return memory_kinds_are_supported(text) ? text_trimmed(text) : NULL;
}

static char *spell_ordering(const char *text)
{
    static const char orders[] = "rar|raw|war|waw";
    char spelling[sizeof orders + 1] = "", *words = memory_format("%s", text), *rest = words;
    unsigned seen = 0;
    size_t length = 0;

    while (rest) {
        int order = text_find_choice(strsep(&rest, ","), orders);

        if (order < 0) {
            free(words);
            return text_find_choice(text, "none") ? NULL : memory_format("none");
        }
        if (!(seen & 1U << order)) length += sprintf(spelling + length, ",%.3s", orders + 4 * order);
        seen |= 1U << order;
    }
    free(words);
    return memory_format("%s", spelling + 1);
}

static const struct {
    const char *key, *default_value;
    char *(*spell)(const char *text);
    bool fixed; /* at creation */
} known_hints[] = {
    {"no_locks", "false", spell_switch, false},
    {"accumulate_ordering", "rar,raw,war,waw", spell_ordering, false},
    {"accumulate_ops", "same_op_no_op", spell_ops, false},
    {"mpi_accumulate_granularity", "0", spell_size, false},
    {"same_size", "false", spell_switch, false},
    {"same_disp_unit", "false", spell_switch, false},
    {"alloc_shared_noncontig", "false", spell_switch, true},
    {"acc_single_intrinsic", "false", spell_switch, true},
    {MEMORY_KINDS_ASSERTED, NULL, spell_kinds, false},
    {ALIGNMENT_KEY, NULL, spell_alignment, true},
};

static void take_hints(struct info *hints, const struct info *given, bool creating)
{
    for (size_t i = 0; i < COUNT_OF(known_hints); i++) {
        const char *text = info_get(given, known_hints[i].key);
        char *value = text && (creating || !known_hints[i].fixed) ? known_hints[i].spell(text) : NULL;

        if (value) info_set(hints, known_hints[i].key, value);
        free(value);
    }
}

struct info *window_hints_new(const struct comm *comm, const struct info *given)
{
    struct info *hints = info_new();

    for (size_t i = 0; i < COUNT_OF(known_hints); i++)
        if (known_hints[i].default_value) info_set(hints, known_hints[i].key, known_hints[i].default_value);
    info_set(hints, MEMORY_KINDS, memory_kinds_of(comm));
    take_hints(hints, given, true);
    return hints;
}

void window_hints_update(struct info *hints, const struct info *given)
{
    take_hints(hints, given, false);
}

size_t window_hints_alignment(const struct info *hints)
{
    const char *text = info_get(hints, ALIGNMENT_KEY);
    int64_t bytes;

    return text && text_parse_size(text, &bytes) ? bytes : 1;
}
