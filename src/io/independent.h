/* Reading and writing without other ranks. Runs that lie close together are sieved: read in one call, gaps and all,
 * and for a write changed in memory and written back under a lock. */
#pragma once

#include "io/transfer.h"

int independent_transfer(struct transfer *transfer);

/* Writes a plan's packed form. */
int independent_write_plan(struct file *file, const struct plan *plan, const char *packed);

bool view_is_worth_sieving(const struct view *view);
