/* Running chosen ranks under gdb. */
#pragma once

#include "base/words.h"

/* Checks the plan's choice of ranks, and gives standard input to one that is chosen alone. */
void debugger_prepare(void);

/* Whether gdb is to talk to the user, for this rank of the first job. */
bool debugger_is_interactive(int rank);

/* Adds what comes before the rank's own command, if it is among the chosen. */
void debugger_add_command(struct words *command, int rank);
