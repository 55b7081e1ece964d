#include "io/hints.h"

#include "base/memory.h"
#include "base/settings.h"
#include "base/text.h"
#include "io/plan.h"

#include <stdio.h>

enum { SMALLEST_BUFFER = 64 };

static int buffer_size_near(int64_t bytes)
{
    return MIN(MAX(bytes, SMALLEST_BUFFER), PLAN_LONGEST);
}

struct file_hints hints_default(void)
{
    return (struct file_hints){
        .buffer_size = buffer_size_near(settings.io_buffer), .permissions = 0666, .sieving = true};
}

static const char *text_of(const struct info *info, const char *key)
{
    const char *text = info_get(info, key);

    return text ? text : "";
}

static void read_permissions(const char *text, int *permissions)
{
    char *digits = text_trimmed(text), *end;
    unsigned long value = strtoul(digits, &end, 8);

    if (end != digits && !*end && value <= 0777) *permissions = (int)value;
    free(digits);
}

void hints_read(struct file_hints *hints, const struct info *info)
{
    const char *buffering = text_of(info, "collective_buffering");
    int64_t size;
    int number;
    bool on;

    if (text_parse_switch(buffering, &on)) hints->buffering = on ? BUFFERING_ALWAYS : BUFFERING_NEVER;
    if (text_find_choice(buffering, "automatic") == 0) hints->buffering = BUFFERING_AUTOMATIC;
    if (text_parse_size(text_of(info, "cb_buffer_size"), &size) && size) hints->buffer_size = buffer_size_near(size);
    if (text_parse_number(text_of(info, "cb_nodes"), &number) && number) hints->aggregators = number;
    read_permissions(text_of(info, "file_perm"), &hints->permissions);
    hints->sieving = info_get_switch(info, "data_sieving", hints->sieving);
}

static void write_number(struct info *info, const char *key, bool octal, int value)
{
    char text[16];

    snprintf(text, sizeof text, octal ? "%#o" : "%u", (unsigned)value);
    info_set(info, key, text);
}

void hints_write(const struct file_hints *hints, struct info *info)
{
    static const char *const buffering[] = {"automatic", "true", "false"};

    info_set(info, "collective_buffering", buffering[hints->buffering]);
    write_number(info, "cb_buffer_size", false, hints->buffer_size);
    write_number(info, "cb_nodes", false, hints->aggregators);
    write_number(info, "file_perm", true, hints->permissions);
    info_set(info, "data_sieving", hints->sieving ? "true" : "false");
}
