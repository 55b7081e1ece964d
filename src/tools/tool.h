/* What the command-line tools share. */
#pragma once

#include "base/log.h"

#include <stdlib.h>

/* Exit statuses, as shells and timeout(1) use them. */
enum { EXIT_USAGE = 2, EXIT_TIMEOUT = 124, EXIT_CANNOT_RUN = 127, EXIT_SIGNAL_BASE = 128 };

#define tool_fail(status, ...) (log_message(__VA_ARGS__), tool_exit(status))
#define tool_refuse(...) tool_fail(EXIT_USAGE, __VA_ARGS__)

/* Exits at once. A tool frees nothing at its end, and may have other threads running. */
_Noreturn void tool_exit(int status);

/* The path of the running program. */
const char *tool_own_path(void);

/* Becomes another program, or says why not. */
_Noreturn void tool_become(char *const *command, const char *cure);
