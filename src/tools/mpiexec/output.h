/* The ranks' output, passed on in whole lines by a thread of its own, so that a slow reader delays nothing else. */
#pragma once

#include <stdbool.h>

void output_start(void);

/* Makes a pipe whose lines go to `destination`, each after `tag`, and returns the end to write to, or -1.
 * A stream that may prompt has an unfinished line shown when it pauses. */
int output_open(int destination, const char *tag, bool may_prompt);

/* Passes on what the pipes still hold. Returns the errno with which standard output failed, or 0. */
int output_finish(void);

/* Afterwards, makes room for a message of mpiexec's own. */
void output_end_error_line(void);
