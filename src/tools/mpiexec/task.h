/* What a rank's process is given before it becomes its program. Another launcher starts mpiexec itself as each task,
 * so that ranks are treated alike under all. */
#pragma once

#include "tools/mpiexec/plan.h"

struct place {
    int rank, size, local_rank, local_size, app_number;
};

/* Adds the variables that tell a rank its place, and those that the plan gives it. */
void task_add_variables(struct words *environment, struct place place, const struct program *program);

/* Whether NAME=VALUE describes the place of mpiexec itself in some outer job, and so is not for the ranks. */
bool task_is_of_outer_job(const char *variable);

/* Adds the command by which a launcher starts these programs, of which each task picks one by its rank. */
void task_add_command(struct words *command, const struct program *programs, int count);

/* The absolute directory in which a program is to run. The caller frees it. */
char *task_directory(const struct program *program);

/* The other end of that command. */
_Noreturn void task_become(void);
