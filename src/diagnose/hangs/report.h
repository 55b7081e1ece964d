/* The picture of a job, from the stances of its ranks. */
#pragma once

#include "diagnose/hangs/stacks.h"
#include "diagnose/hangs/stance.h"

/* Prints lines, each after a line feed: the cause if the job `is_stuck`, the ranks in groups that wait alike, and the
 * messages that nearly fit. It sorts the stances. */
void report_print(FILE *text, struct stance *stances, int count, int job_size, bool is_stuck);

/* A line for the ranks that are in neither, if there are any. */
void report_print_absent(FILE *text, const struct stance *stances, int count, const struct stacks *stacks,
                         int job_size);
