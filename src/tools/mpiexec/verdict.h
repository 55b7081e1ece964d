/* Why a job has failed, which decides mpiexec's status and its one message. The first thing that goes wrong decides,
 * unless another rank was dying by then: its peers may notice a death long before the kernel reports it. */
#pragma once

#include "tools/mpiexec/jobs.h"

/* Each takes over its message, which may be NULL. */
void verdict_blame_job(int status, char *message);
void verdict_blame_rank(const struct rank *rank, int status, char *message);

/* `how` is as from waitpid. */
void verdict_blame_ending(const struct rank *rank, int how);
void verdict_blame_signal(int signal_number);

/* For when mpiexec could not write the ranks' output. */
void verdict_blame_output(int reason);

/* Says that the job goes on after the death that is blamed. */
void verdict_outlive(void);

bool verdict_is_reached(void);

/* Until when to wait for ranks that may yet take the blame. It is 0 if there are none. */
int64_t verdict_pending_until(void);

/* Prints the message, and returns the status. */
int verdict_pronounce(void);
