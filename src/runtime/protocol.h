/* What Weft's ranks and its mpiexec say to each other beyond standard PMIx. */
#pragma once

#include <pmix_common.h>

/* A job's key, which only mpiexec sets: whether its processes outnumber their cores. */
#define KEY_OVERSUBSCRIBED "weft.oversubscribed"

/* A directive of PMIx_Job_control: where the rank is. Inside MPI its exit would be a failure. At a meeting, which only
 * the world model has, it waits for all of its job. */
#define KEY_PRESENCE "weft.presence"
enum presence { PRESENCE_NONE, PRESENCE_INSIDE, PRESENCE_MEETING, PRESENCE_LEFT };

/* A directive of PMIx_Job_control, with a rank. The result is PMIX_ERR_NOT_FOUND if its process has ended. */
#define KEY_HAS_ENDED "weft.has-ended"

/* A directive of PMIx_Job_control: a file that mpiexec is to remove when the rank has ended. */
#define KEY_REMOVE "weft.remove"

/* What makes prterun let a job live when a rank dies, and tell it. A spawned job does not inherit it. */
#define OPTIONS_TO_KEEP_GOING "recoverable,notifyerrors"

/* The option with which a process that had no launcher starts mpiexec. */
#define OPTION_ADOPT "adopt-parent"

/* The event that asks the ranks what they are waiting for. */
#define EVENT_REPORT_REQUEST (PMIX_EXTERNAL_ERR_BASE - 77)

/* The event by which a rank tells the others that it has said why the job ends. */
#define EVENT_SPOKEN (PMIX_EXTERNAL_ERR_BASE - 78)

/* These travel in the environment, which passes through every launcher. */
#define VARIABLE_INHERITANCE "MPIEXEC_INHERITANCE"
#define VARIABLE_APP_NUMBER "MPIEXEC_APPNUM"
#define VARIABLE_UNIVERSE_SIZE "MPIEXEC_UNIVERSE_SIZE"
#define VARIABLE_NODE_MAP "MPIEXEC_NODE_MAP"       /* for layout_read, since prterun gives none and srun may not */
#define VARIABLE_DEADLINE "MPIEXEC_DEADLINE"       /* in place of the event under other launchers; seconds since 1970 */
#define VARIABLE_TERM_SIGNAL "MPIEXEC_TERM_SIGNAL" /* the number of a signal that stands for SIGTERM */
#define VARIABLE_ERRHANDLER "MPIEXEC_INITIAL_ERRHANDLER"
#define VARIABLE_MEMORY_KINDS "MPIEXEC_MEMORY_ALLOC_KINDS"
