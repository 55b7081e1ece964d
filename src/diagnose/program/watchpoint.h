/* The processor's watchpoints, which show where the program loads or stores one byte. A thread has four. */
#pragma once

#include <stdbool.h>

struct watchpoint;

/* A watchpoint costs as much as a hundred calls, so a site gets one the first few times, and seldom after that. */
bool watchpoints_are_due(const void *site);

/* Watches the calling thread, in the code of the program or library that holds `site`. NULL where the kernel refuses.
 */
struct watchpoint *watchpoint_set(const void *byte, bool only_stores, const void *site);

/* Frees it, and gives the address of the code that first touched the byte. Either may be NULL. */
const void *watchpoint_remove(struct watchpoint *watchpoint);
