/* attaching_tool PID: does what a parallel debugger does. It lists the ranks of that mpiexec, and releases them. */
#include <pmix_tool.h>
#include <stdio.h>
#include <stdlib.h>

static void insist(pmix_status_t status)
{
    if (status == PMIX_SUCCESS) return;
    printf("%s\n", PMIx_Error_string(status));
    fflush(stdout);
    _exit(1);
}

static pmix_value_t *ask(char *question, pmix_info_t *qualifier)
{
    pmix_query_t query = {(char *[]){question, NULL}, qualifier, qualifier != NULL};
    pmix_info_t *results;

    insist(PMIx_Query_info(&query, 1, &results, &(size_t){0}));
    return &results->value;
}

int main(int argc, char **argv)
{
    pmix_info_t server = {.key = PMIX_SERVER_PIDINFO, .value = {PMIX_PID, .data.pid = atoi(argv[1])}};
    pmix_proc_t self, ranks = {.rank = PMIX_RANK_WILDCARD};

    insist(PMIx_tool_init(&self, &server, 1));
    snprintf(ranks.nspace, sizeof ranks.nspace, "%s", ask(PMIX_QUERY_NAMESPACES, NULL)->data.string);

    pmix_info_t job = {.key = PMIX_NSPACE, .value = {PMIX_STRING, .data.string = ranks.nspace}};
    const pmix_data_array_t *table = ask(PMIX_QUERY_PROC_TABLE, &job)->data.darray;
    for (size_t i = 0; i < table->size; i++) {
        const pmix_proc_info_t *process = (pmix_proc_info_t *)table->array + i;
        printf("%u %d %s %s\n", process->proc.rank, process->pid, process->hostname, process->executable_name);
    }
    fflush(stdout);
    getchar();

    pmix_info_t details[] = {{.key = PMIX_EVENT_CUSTOM_RANGE, .value = {PMIX_PROC, .data.proc = &ranks}},
                             {.key = PMIX_EVENT_NON_DEFAULT, .value = {PMIX_BOOL, .data.flag = true}}};
    insist(PMIx_Notify_event(PMIX_DEBUGGER_RELEASE, &self, PMIX_RANGE_CUSTOM, details, 2, NULL, NULL));
    PMIx_tool_finalize();
    _exit(0); /* what PMIx has handed out is not freed */
}
