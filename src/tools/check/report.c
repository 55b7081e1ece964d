#include "tools/check/report.h"

#include "base/memory.h"

#include <string.h>

enum { LINES_SHOWN = 8, NAMES_SHOWN = 12 };

/* A link that has lost half of its lanes must count as slow, and one that crosses two more switches must not. */
static const double SLOW_BANDWIDTH = 0.6, SLOW_LATENCY = 3;

static int limit(const struct report *report, int count, int most)
{
    return report->in_full ? count : MIN(count, most);
}

static void print_rest(const struct report *report, int count, const char *what)
{
    if (count > 0) fprintf(report->out, "  and %d more %s; --all lists more\n", count, what);
}

static void print_names(const struct report *report, const int *nodes, int count)
{
    int shown = limit(report, count, NAMES_SHOWN);

    for (int i = 0; i < shown; i++) fprintf(report->out, "%s%s", i ? ", " : "", report->names[nodes[i]]);
    if (shown < count) fprintf(report->out, " and %d more", count - shown);
}

static void print_indented(const struct report *report, const char *text)
{
    for (int length; *text; text += length + !!text[length]) {
        length = (int)strcspn(text, "\n");
        fprintf(report->out, "    %.*s\n", length, text);
    }
}

/* ---- Layouts ---- */

void report_layouts(const struct report *report)
{
    int count = report->roster->node_count, kinds = 0, *alike = NEW_ARRAY(int, count);
    bool *is_listed = NEW_ARRAY(bool, count);

    fprintf(report->out, "Nodes\n");
    for (int first = 0; first < count; first++) {
        int members = 0;
        if (is_listed[first] || !report->nodes[first].has_arrived) continue;
        for (int node = first; node < count; node++) {
            if (!report->nodes[node].has_arrived) continue;
            if (strcmp(report->nodes[node].layout, report->nodes[first].layout) != 0) continue;
            is_listed[node] = true;
            alike[members++] = node;
        }
        if (++kinds > LINES_SHOWN && !report->in_full) continue;
        fprintf(report->out, "  ");
        print_names(report, alike, members);
        fprintf(report->out, ":\n");
        print_indented(report, report->nodes[first].layout);
    }
    print_rest(report, kinds - limit(report, kinds, LINES_SHOWN), "kinds of node");
    free(alike);
    free(is_listed);
}

/* ---- Faults ---- */

static int report_silence(const struct report *report)
{
    int count = report->roster->node_count, silent = 0, *nodes = NEW_ARRAY(int, count);

    for (int node = 0; node < count; node++)
        if (!report->nodes[node].has_arrived) nodes[silent++] = node;
    if (silent > 1 && silent == count - 1) {
        fprintf(report->out, "  UNREACHABLE: %s, where this report is written, hears from no other node\n",
                report->names[0]);
    } else if (silent) {
        fprintf(report->out, "  UNREACHABLE from %s: ", report->names[0]);
        print_names(report, nodes, silent);
        fprintf(report->out, "\n");
    }
    free(nodes);
    return silent;
}

static void print_fault(const struct report *report, const struct fault *fault)
{
    const int *node_of = report->roster->node_of;

    fprintf(report->out, "  rank %d on %s", fault->rank, report->names[node_of[fault->rank]]);
    if (fault->peer >= 0)
        fprintf(report->out, ", with rank %d on %s", fault->peer, report->names[node_of[fault->peer]]);
    fprintf(report->out, ":\n");
    print_indented(report, fault->story);
}

/* The node at fault is at one end of most faults, whichever end noticed. */
static void report_suspects(const struct report *report, const int *involvement, int faults)
{
    int count = report->roster->node_count, most = 0, suspects = 0, *nodes = NEW_ARRAY(int, count);

    for (int node = 0; node < count; node++) most = MAX(most, involvement[node]);
    for (int node = 0; node < count; node++)
        if (involvement[node] == most) nodes[suspects++] = node;
    fprintf(report->out, "  SUSPECT, at one end of %d of %d faults: ", most, faults);
    print_names(report, nodes, suspects);
    fprintf(report->out, "\n");
    free(nodes);
}

bool report_faults(const struct report *report)
{
    const struct roster *roster = report->roster;
    int silent = report_silence(report), faults = 0, kept = 0, *involvement = NEW_ARRAY(int, roster->node_count);

    for (int node = 0; node < roster->node_count; node++) {
        const struct findings *findings = &report->nodes[node];
        if (!findings->has_arrived) continue;
        faults += findings->fault_count;
        for (int i = 0; i < MIN(findings->fault_count, FAULTS_KEPT); i++) {
            const struct fault *fault = &findings->faults[i];
            if (kept++ < LINES_SHOWN || report->in_full) print_fault(report, fault);
            involvement[node]++;
            if (fault->peer >= 0 && roster->node_of[fault->peer] != node) involvement[roster->node_of[fault->peer]]++;
        }
    }
    print_rest(report, faults - limit(report, kept, LINES_SHOWN), "faults");
    if (faults && !silent) report_suspects(report, involvement, kept);
    free(involvement);
    return silent || faults;
}

/* ---- Speeds ---- */

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static struct speed speed_of(const struct report *report, int node, bool is_between)
{
    return is_between ? report->nodes[node].between : report->nodes[node].within;
}

/* Prints the median and the range, and returns the median. Of two in the middle it is the better. */
static struct speed report_range(const struct report *report, bool is_between, const char *where)
{
    int count = 0;
    double *latency = NEW_ARRAY(double, 2 * report->roster->node_count);
    double *bandwidth = latency + report->roster->node_count;

    for (int node = 0; node < report->roster->node_count; node++) {
        struct speed speed = speed_of(report, node, is_between);
        latency[count] = speed.latency;
        bandwidth[count] = speed.bandwidth;
        count += speed.latency > 0;
    }
    qsort(latency, count, sizeof *latency, compare_numbers);
    qsort(bandwidth, count, sizeof *bandwidth, compare_numbers);

    struct speed median = {0};
    if (count) {
        median = (struct speed){latency[(count - 1) / 2], bandwidth[count / 2]};
        fprintf(report->out, "  %s: latency %.2f us (%.2f to %.2f), bandwidth %.1f MB/s (%.1f to %.1f)\n", where,
                median.latency * 1e6, latency[0] * 1e6, latency[count - 1] * 1e6, median.bandwidth / 1e6,
                bandwidth[0] / 1e6, bandwidth[count - 1] / 1e6);
    }
    free(latency);
    return median;
}

/* A node's figure is the best that it had with any partner, so a slow partner does not count against it. */
static bool report_speed(const struct report *report, bool is_between)
{
    const char *where = is_between ? "between nodes" : "within a node";
    struct speed median = report_range(report, is_between, where);
    int slow = 0;

    for (int node = 0; node < report->roster->node_count; node++) {
        struct speed speed = speed_of(report, node, is_between);
        if (!speed.latency) continue;

        bool is_slow =
            speed.latency > SLOW_LATENCY * median.latency || speed.bandwidth < SLOW_BANDWIDTH * median.bandwidth;
        slow += is_slow;
        if (report->in_full || (is_slow && slow <= LINES_SHOWN))
            fprintf(report->out, "  %s%s: %s, with %.2f us and %.1f MB/s\n", is_slow ? "SLOW " : "", where,
                    report->names[node], speed.latency * 1e6, speed.bandwidth / 1e6);
    }
    print_rest(report, slow - limit(report, slow, LINES_SHOWN), "slow nodes");
    return slow;
}

bool report_speeds(const struct report *report)
{
    bool is_slow_within = report_speed(report, false);

    return report_speed(report, true) || is_slow_within;
}
