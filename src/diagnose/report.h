/* The picture of a job, from the stances of its ranks. */
#pragma once

#include "diagnose/stance.h"

/* Prints lines, each after a line feed: the cause if the job `is_stuck`, the ranks in groups that wait alike, and the
 * messages that nearly fit. It sorts the stances. */
void report_print(FILE *text, struct stance *stances, int count, int job_size, bool is_stuck);
