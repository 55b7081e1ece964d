/* Collectives that do not match, as the cause of a job that is stuck. */
#pragma once

#include "diagnose/hangs/stance.h"

/* Prints lines, each after a line feed, if `waiter` waits in a collective for `other`, and the two show a mismatch.
 * Says whether they do. */
bool mismatch_print_pair(FILE *text, const struct stance *waiter, const struct awaited *awaited,
                         const struct stance *other);

struct link {
    const struct stance *stance;
    const struct awaited *awaited;
};

/* The same for ranks of which each waits for the next, going round, if all do so in collectives. */
void mismatch_print_cycle(FILE *text, const struct link *links, int length);
