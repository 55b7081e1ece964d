/* The info hints that windows know. */
#pragma once

#include "object/comm.h"
#include "object/info.h"

/* The hints in use on a new window: the defaults, and those of `given` that are known and well formed. */
struct info *window_hints_new(const struct comm *comm, const struct info *given);

/* Takes over those of `given` that may change after creation. */
void window_hints_update(struct info *hints, const struct info *given);

/* mpi_minimum_memory_alignment, or 1. */
size_t window_hints_alignment(const struct info *hints);
