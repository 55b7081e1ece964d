#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { MESSAGE_LIMIT = 8192, LONGEST_ESCAPE = 4 };

static char speaker[128];
static int own_rank;

void log_identify(int rank, const char *host)
{
    own_rank = rank;
    snprintf(speaker, sizeof speaker, "rank %d on %.64s: ", rank, host);
}

int log_is_spokesman(void)
{
    return own_rank == 0;
}

void log_message(const char *format, ...)
{
    char text[MESSAGE_LIMIT], line[MESSAGE_LIMIT];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    int length = sprintf(line, "weft: %s", speaker);
    for (const unsigned char *at = (unsigned char *)text; *at && length < MESSAGE_LIMIT - LONGEST_ESCAPE - 1; at++) {
        if (*at == '\n')
            length += sprintf(line + length, "\n  ");
        else
            length += sprintf(line + length, *at < ' ' || *at == 0x7f ? "\\x%02x" : "%c", *at);
    }
    line[length++] = '\n';
    (void)!write(STDERR_FILENO, line, length);
}
