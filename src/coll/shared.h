/* Blocking collectives that work directly in an arena, with no schedule and no messages. Roots are numbers in the
 * arena's team. */
#pragma once

#include "coll/arena.h"

/* Whether a call's node-wide work can be done here. All ranks of a correct program get the same answer. */
bool shared_suits(const struct collective *call, bool tiered);

/* A suitable call, whose communicator is the arena's team. */
int shared_collective(struct arena *arena, const struct collective *call);

int shared_bcast(struct arena *arena, const struct buffer *data, int root);
int shared_reduce(struct arena *arena, const struct buffer *input, const struct buffer *result, struct op *op,
                  int root);
