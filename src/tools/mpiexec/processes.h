/* The processes below mpiexec, as /proc shows them. A rank may be a script, with the program below it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Signals the ranks and all that they have started. */
void processes_signal(int signal_number);

/* Whether the kernel has begun to end a process. It closes the process's files, which peers notice, and may then free
 * memory for seconds before it tells the parent. */
bool process_is_ending(pid_t pid);
bool process_has_ending_descendant(pid_t pid);

/* Kills and reaps all that are left. */
void processes_kill(void);
