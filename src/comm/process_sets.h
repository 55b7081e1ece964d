/* Process sets: mpi://WORLD, mpi://SELF and those that the launcher defines. */
#pragma once

#include "base/words.h"
#include "object/group.h"

void process_sets_list(struct words *names);

/* A new group, which derives from no session yet. */
int process_set_group(const char *name, struct group **group);
