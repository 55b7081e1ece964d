/* Programs that were built for other MPIs, or may start or load some that were. src/abi translates for them. */
#pragma once

#include "tools/mpiexec/plan.h"

/* Looks at `file`, which `program` runs and which may be missing, and adds the variables that its ranks need. One that
 * cannot be served is MPI_ERR_SPAWN. */
int prebuilt_add_variables(struct words *variables, const struct program *program, const char *file);
