/* Messages to the user, on standard error:
 *
 *     weft: rank 3 on n2: what happened
 *       What to do about it.
 */
#pragma once

#include "base/compiler.h"

/* Names this process in later messages. */
void log_identify(int rank, const char *host);

/* Prints in one write. Lines after the first are indented, and other control characters are escaped. */
COLD PRINTF_LIKE(1) void log_message(const char *format, ...);

/* The same from rank 0 alone, for what every rank would say. */
#define log_once(...) (log_is_spokesman() ? log_message(__VA_ARGS__) : (void)0)
int log_is_spokesman(void);
