/* Jobs that need other hosts go to Slurm's srun or to PRRTE's prterun. */
#pragma once

/* Runs the plan through `plan.launcher`, or prints that command under --show. Returns mpiexec's exit status. */
int handover(void);

/* srun starts one command everywhere. For several programs that is mpiexec, which then becomes its rank's program. */
_Noreturn void handover_become_task(void);
