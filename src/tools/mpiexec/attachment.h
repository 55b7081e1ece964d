/* PMIx's interface for tools, through which a parallel debugger learns the ranks' processes. */
#pragma once

#include "tools/mpiexec/jobs.h"

#include <pmix_server.h>

/* Makes the directory in which the server tells tools where it listens, and removes it. */
const char *attachment_open(void);
void attachment_close(void);

/* Once the first job's ranks have been started. */
void attachment_offer(const struct local_job *job);

/* These two run in the server's thread. The second leaves `result` alone unless it knows the answer. */
void attachment_admit(pmix_info_t *details, size_t count, pmix_tool_connection_cbfunc_t answer, void *answer_argument);
void attachment_answer(const char *question, pmix_info_t *result);
