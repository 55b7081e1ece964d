/* mpiexec's open files, and which of them ranks get. */
#pragma once

#include <stdbool.h>

/* Comes before anything is opened. */
void descriptors_start(void);
bool descriptors_is_inherited(int descriptor);

/* Between fork and exec: of all but the standard streams, a rank keeps only those that mpiexec was started with, as by
 * a shell's `<(command)`. PMIx opens its own without O_CLOEXEC. */
void descriptors_withhold_own(void);

void descriptors_close_inherited(void);

/* mpiexec holds three for each rank, and a rank may hold one for each peer. */
void descriptors_allow_many(void);

/* Fails unless the limit allows for so many ranks at once. PMIx's server falls silent when it cannot accept a client.
 */
int descriptors_check(int ranks);
