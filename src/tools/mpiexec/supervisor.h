/* Running a job on this host, from its start to mpiexec's exit status. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

/* How long ranks get to say what they wait for after a time-out, and to act on a signal that should end them. */
#define REPORT_GRACE (2 * SECOND)
#define SIGNAL_GRACE (3 * SECOND)
#define RESCUE_GRACE (30 * SECOND) /* to save a profile or a trace; as Slurm allows by default */

/* Whether WEFT_REPORT_SIGNAL names this signal. */
bool supervisor_asks_for_report(int number);

int supervise(void);

/* What poll should wait for a moment on the clock, which may be 0 for never. */
int supervisor_milliseconds_until(int64_t deadline);

char *supervisor_describe_timeout(void);
