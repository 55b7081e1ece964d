/* What a rank has found, and once gathered, what a node has. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

enum { FAULTS_KEPT = 8 };

struct fault {
    int rank;
    int peer; /* or -1 */
    char story[400];
};

/* The best that was seen, or zeros. */
struct speed {
    double latency;   /* in seconds */
    double bandwidth; /* in bytes a second */
};

struct findings {
    bool has_arrived;
    int fault_count;
    struct fault faults[FAULTS_KEPT];
    struct speed within, between;
    char transports[160], binding[96];
    char layout[16384]; /* lines on the node and its ranks. It is last, so that its unused end need not travel. */
};

/* Between two ranks, only the first fault counts. */
PRINTF_LIKE(4) void findings_add_fault(struct findings *findings, int rank, int peer, const char *format, ...);
void findings_take_faults(struct findings *findings, const struct findings *more);

/* Appends a line for each run of a node's ranks that are alike. Those that have not arrived are left out. */
void findings_describe_ranks(struct findings *node, const struct findings *ranks, int count);
