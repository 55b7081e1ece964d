/* The lines of PMI 1.1, as Flux's RFC 13 defines them. Hydra, Intel's launcher, Flux and Slurm's pmi2 all speak it,
 * whereas each has a library that speaks only to itself. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

/* With its newline and a null. Slurm reads no longer request. */
enum { WIRE_LINE = 1024 };

/* Whether PMI_FD names a socket that this process has inherited. */
bool wire_is_offered(void);

/* Takes that socket, and keeps it from the programs that this process starts. */
void wire_open(void);

/* Sends a request, and waits for the answer. Unless `field` is NULL, the value of that one goes into `value`. Returns
 * false if the launcher refuses, or leaves the field out. */
PRINTF_LIKE(3) bool wire_ask(const char *field, char value[WIRE_LINE], const char *request, ...);

/* Sends a request that has no answer. */
PRINTF_LIKE(1) void wire_tell(const char *request, ...);

/* Other requests may be made between these two. */
void wire_enter_barrier(void);
enum barrier { BARRIER_HOLDS, BARRIER_PASSED, BARRIER_FAILED } wire_test_barrier(bool waits);
