/* What rank 0 prints of the findings of all nodes. Its length does not grow with the job, unless `in_full`. */
#pragma once

#include "tools/check/findings.h"
#include "tools/check/roster.h"

#include <stdio.h>

struct report {
    FILE *out;
    const struct roster *roster;
    char **names;           /* of each node */
    struct findings *nodes; /* of each node */
    bool in_full;
};

void report_layouts(const struct report *report);

/* These two say whether they found something wrong. */
bool report_faults(const struct report *report);
bool report_speeds(const struct report *report);
