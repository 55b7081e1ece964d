#include "tools/mpiexec/map.h"

#include "base/memory.h"
#include "tools/mpiexec/handover.h"
#include "tools/tool.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

static int by_host(const void *a, const void *b, void *hosts)
{
    int first = *(const int *)a, second = *(const int *)b;
    int order = strverscmp(((char **)hosts)[first], ((char **)hosts)[second]);

    return order ? order : first - second;
}

static void print_ranks(const int *ranks, int count)
{
    fputs(count > 1 ? "ranks" : "rank", stdout);
    for (int i = 0, last; i < count; i = last + 1) {
        for (last = i; last + 1 < count && ranks[last + 1] == ranks[last] + 1;) last++;
        printf("%s %d", i ? "," : "", ranks[i]);
        if (last > i) printf("-%d", ranks[last]);
    }
}

static void display_program(const struct program *program, int first, char **hosts)
{
    int *ranks = NEW_ARRAY(int, program->count);

    for (int i = 0; i < program->count; i++) ranks[i] = first + i;
    qsort_r(ranks, program->count, sizeof *ranks, by_host, hosts);
    for (int i = 0, end = 0; i < program->count; i = end) {
        while (end < program->count && !strcmp(hosts[ranks[end]], hosts[ranks[i]])) end++;
        printf("%s has ", hosts[ranks[i]]);
        print_ranks(ranks + i, end - i);
        fputs(": ", stdout);
        words_print(&program->command, stdout);
    }
    free(ranks);
}

void map_display(void)
{
    bool is_local = !strcmp(plan.launcher, "local");
    struct words hosts = is_local || plan.ranks_per_part ? (struct words){0} : handover_hosts_of_ranks();
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof host - 1);
    for (int rank = 0; is_local && rank < plan_size(); rank++) words_add(&hosts, host);
    if (!hosts.count) plan.report_bindings = true;
    for (int i = 0, first = 0; hosts.count && i < plan.program_count; first += plan.programs[i++].count)
        display_program(&plan.programs[i], first, hosts.items);
    fflush(stdout);
    words_free(&hosts);
}
