#include "base/site_file.h"

#include "base/installation.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#define SPACE " \t\r\n"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static char *after(char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) ? text : text + strlen(prefix);
}

/* As in a shell, it may be quoted, and a comment may follow. NULL for a quote that is not closed. */
static char *value_in(char *text)
{
    text += strspn(text, SPACE);

    bool is_quoted = *text == '"' || *text == '\'';
    char *end = is_quoted ? strchr(text + 1, *text) : text;
    if (!end) return NULL;
    while (!is_quoted && *end && !(*end == '#' && (end == text || isspace((unsigned char)end[-1])))) end++;
    *end = 0;
    return text_trimmed(text + is_quoted);
}

static void parse(struct site_line *line, char *text)
{
    text = after(text, "export ");
    text += strspn(text, SPACE);

    size_t length = strcspn(text, SPACE "=");
    char *sign = text + length + strspn(text + length, SPACE);
    if (!length || *sign != '=' || !(line->value = value_in(sign + 1))) return;
    line->name = memory_format("%.*s", (int)length, text);
    for (char *letter = line->name; *letter; letter++) *letter = (char)toupper((unsigned char)*letter);
}

static void read_lines(FILE *stream, struct site_line **end)
{
    char *text = NULL;
    size_t capacity = 0;

    for (int number = 1; getline(&text, &capacity, stream) >= 0; number++) {
        char *start = after(text, BYTE_ORDER_MARK);

        start += strspn(start, SPACE);
        if (!*start || *start == '#') continue;
        *end = NEW(struct site_line);
        (*end)->number = number;
        parse(*end, start);
        end = &(*end)->next;
    }
    free(text);
}

const struct site_file *site_file(void)
{
    static struct site_file file;

    if (file.path) return &file;

    const char *named = getenv("WEFT_SITE_FILE");
    bool is_named = named && text_find_choice(named, "") != 0;
    file.path = is_named ? text_trimmed(named) : installation_path("etc/weft.conf");

    FILE *stream = fopen(file.path, "re");
    if (stream) read_lines(stream, &file.lines);
    if (stream ? ferror(stream) : is_named || errno != ENOENT) file.error = errno;
    if (stream) fclose(stream);
    return &file;
}

const struct site_line *site_line_of(const char *name)
{
    const struct site_line *last = NULL;

    for (const struct site_line *line = site_file()->lines; line; line = line->next)
        if (line->name && !strcmp(line->name, name)) last = line;
    return last;
}
