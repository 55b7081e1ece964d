#include "tools/check/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void findings_add_fault(struct findings *findings, int rank, int peer, const char *format, ...)
{
    for (int i = 0; peer >= 0 && i < MIN(findings->fault_count, FAULTS_KEPT); i++)
        if (findings->faults[i].rank == rank && findings->faults[i].peer == peer) return;
    if (findings->fault_count++ >= FAULTS_KEPT) return;

    struct fault *fault = &findings->faults[findings->fault_count - 1];
    va_list arguments;

    *fault = (struct fault){.rank = rank, .peer = peer};
    va_start(arguments, format);
    vsnprintf(fault->story, sizeof fault->story, format, arguments);
    va_end(arguments);
}

void findings_take_faults(struct findings *findings, const struct findings *more)
{
    for (int i = 0; i < more->fault_count && findings->fault_count + i < FAULTS_KEPT; i++)
        findings->faults[findings->fault_count + i] = more->faults[i];
    findings->fault_count += more->fault_count;
}

/* The cores of "core 3" or "cores 4-7". Any other binding has a count of 0. */
struct cores {
    int first, count;
};

static struct cores cores_of(const char *binding)
{
    char *end;
    int first = (int)strtol(binding + strcspn(binding, "0123456789"), &end, 10);
    int last = *end == '-' ? (int)strtol(end + 1, &end, 10) : first;

    return (struct cores){first, *end || strncmp(binding, "core", strlen("core")) != 0 ? 0 : last - first + 1};
}

static bool share_binding(const struct findings *a, const struct findings *b)
{
    return !strcmp(a->binding, b->binding);
}

static bool have_adjacent_cores(const struct findings *a, const struct findings *b)
{
    struct cores low = cores_of(a->binding), high = cores_of(b->binding);

    return low.count && low.count == high.count && low.first + low.count == high.first;
}

static int run_length(const struct findings *ranks, int count,
                      bool (*continues)(const struct findings *, const struct findings *))
{
    int length = 1;

    while (length < count && ranks[length].has_arrived && !strcmp(ranks[length].transports, ranks->transports) &&
           continues(&ranks[length - 1], &ranks[length]))
        length++;
    return length;
}

void findings_describe_ranks(struct findings *node, const struct findings *ranks, int count)
{
    size_t used = strlen(node->layout);
    FILE *out = fmemopen(node->layout + used, sizeof node->layout - used - 1, "w");

    for (int first = 0, length; out && first < count; first += length) {
        const struct findings *rank = &ranks[first];
        int adjacent = run_length(rank, count - first, have_adjacent_cores);
        struct cores cores = cores_of(rank->binding);

        length = rank->has_arrived ? MAX(adjacent, run_length(rank, count - first, share_binding)) : 1;
        if (!rank->has_arrived) continue;
        fprintf(out, length > 1 ? "local ranks %d-%d: " : "local rank %d: ", first, first + length - 1);
        fprintf(out, "%s; ", rank->transports);
        if (adjacent > 1)
            fprintf(out, "cores %d-%d, %d each\n", cores.first, cores.first + length * cores.count - 1, cores.count);
        else
            fprintf(out, "%s%s\n", rank->binding, length > 1 && cores.count ? ", shared" : "");
    }
    if (out) fclose(out);
}
