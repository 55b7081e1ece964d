/* What a batch system has allocated, as its variables tell. */
#pragma once

#include "tools/mpiexec/hosts.h"

/* The hosts that PBS, LSF or Grid Engine has given, or that HYDRA_HOST_FILE names. It is NULL for none. */
struct hosts *allocation_hosts(void);

bool allocation_is_of_slurm(void);

/* Whether that allocation is of other hosts than this one alone. */
bool allocation_is_elsewhere(void);

/* The tasks of one that is of this host alone, or 0. */
int allocation_tasks_here(void);

/* As Slurm's --cpus-per-task asked, or 0. */
int allocation_processors_per_task(void);
