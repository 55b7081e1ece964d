/* Open MPI's --mca parameters. */
#pragma once

/* Gives the option of mpiexec's that takes the same value, or NULL. Any other is honoured here, or warned of. */
const char *parameter_take(const char *name, const char *value);
