/* Jobs that need other hosts go to Slurm's srun or to PRRTE's prterun. */
#pragma once

/* Runs the plan through `plan.launcher`, or prints that command under --show. Returns mpiexec's exit status. */
int handover(void);
