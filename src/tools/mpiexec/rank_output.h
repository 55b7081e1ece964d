/* Files of output for each rank, which the rank writes itself. */
#pragma once

#include <stdbool.h>

/* In a pattern, %r is the rank, %h the host and %% a percent sign. It must tell the ranks apart. */
bool rank_output_is_pattern(const char *pattern);

/* A pattern for the same files from any directory, given one or with `is_literal` a plain path. The caller frees it. */
char *rank_output_anchor(const char *pattern, bool is_literal);

/* Opens the files that the plan gives a rank, and their directories. Either descriptor is -1 without one, and they may
 * be the same. */
int rank_output_open(int job_number, int rank, int *output, int *error);
