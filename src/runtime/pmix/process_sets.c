/* The launcher's named sets of processes. */
#include "base/error.h"
#include "base/memory.h"
#include "runtime/dynamic.h"
#include "runtime/pmix/client.h"

/* Leaves `answer` empty where the launcher has none. `set` may be NULL. */
static void ask(char *question, const char *set, pmix_value_t *answer)
{
    pmix_info_t qualifiers[] = {{.key = PMIX_QUERY_REFRESH_CACHE, .value = {PMIX_BOOL, .data.flag = true}},
                                {.key = PMIX_PSET_NAME, .value = {PMIX_STRING, .data.string = (char *)set}}};
    pmix_query_t query = {(char *[]){question, NULL}, qualifiers, set ? 2 : 1};
    pmix_info_t *results = NULL;
    size_t count = 0;

    *answer = (pmix_value_t){PMIX_UNDEF};
    if (client.launched && PMIx_Query_info(&query, 1, &results, &count) == PMIX_SUCCESS && count)
        PMIx_Value_xfer(answer, &results->value);
    if (results) PMIX_INFO_FREE(results, count);
}

void runtime_list_process_sets(struct words *names)
{
    pmix_value_t list;

    ask(PMIX_QUERY_PSET_NAMES, NULL, &list);
    if (list.type == PMIX_STRING && list.data.string) words_split(names, list.data.string, ",");
    PMIx_Value_destruct(&list);
}

int runtime_process_set(const char *name, int **ranks, int *count)
{
    pmix_value_t list;

    ask(PMIX_QUERY_PSET_MEMBERSHIP, name, &list);
    if (list.type != PMIX_DATA_ARRAY)
        return error_new(MPI_ERR_ARG, "there is no process set \"%.200s\"\nMPI_Session_get_nth_pset lists them.", name);

    const pmix_proc_t *members = list.data.darray->array;
    bool *is_member = NEW_ARRAY(bool, job.size);
    for (size_t i = 0; i < list.data.darray->size; i++)
        if (!strcmp(members[i].nspace, client.self.nspace) && members[i].rank < (pmix_rank_t)job.size)
            is_member[members[i].rank] = true;

    *ranks = NEW_ARRAY(int, job.size);
    *count = 0;
    for (int rank = 0; rank < job.size; rank++)
        if (is_member[rank]) (*ranks)[(*count)++] = rank;
    free(is_member);
    PMIx_Value_destruct(&list);
    return MPI_SUCCESS;
}
