#include "tools/mpiexec/lines.h"

#include "base/memory.h"
#include "tools/tool.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
enum { LARGEST_FILE = 64 << 20 };

static char *read_text(const char *path, const char *what)
{
    FILE *file = fopen(path, "re");
    char *text = memory_allocate(LARGEST_FILE + 1); /* only the pages that are filled cost anything */
    size_t length = file ? fread(text, 1, LARGEST_FILE + 1, file) : 0;

    if (!file || ferror(file)) tool_refuse("cannot read the %s %s: %s", what, path, strerror(errno));
    fclose(file);
    if (memchr(text, '\0', length)) tool_refuse("the %s %s is not plain text\nSave it as UTF-8.", what, path);
    if (length > LARGEST_FILE) tool_refuse("the %s %s is larger than %d MiB", what, path, LARGEST_FILE >> 20);
    text[length] = '\0';
    return text;
}

void lines_tidy(char *line)
{
    line[strcspn(line, "#")] = '\0';
    for (char *space; (space = strstr(line, NO_BREAK_SPACE));) memset(space, ' ', strlen(NO_BREAK_SPACE));
}

void lines_read(const char *path, const char *what, void (*take)(char *line, const char *place, void *), void *argument)
{
    char *text = read_text(path, what), *line = text;

    if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK))) line += strlen(BYTE_ORDER_MARK);
    for (int number = 1; *line; number++) {
        char *end = line + strcspn(line, "\r\n"), *next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
        char *place = memory_format("%s, line %d", path, number);
        *end = '\0';
        take(line, place, argument);
        free(place);
        line = next;
    }
    free(text);
}
