#include "tools/mpiexec/process_sets.h"

#include "base/memory.h"
#include "tools/mpiexec/jobs.h"

#include <pmix.h>

static void list_names(pmix_info_t *result)
{
    struct words names = {0};

    for (int i = 0; i < plan.program_count; i++)
        for (char **name = plan.programs[i].process_sets.items; name && *name; name++)
            if (!words_contain(&names, *name)) words_add(&names, *name);

    char *list = words_join(&names, ",");
    PMIx_Info_load(result, PMIX_QUERY_PSET_NAMES, list, PMIX_STRING);
    free(list);
    words_free(&names);
}

static void list_members(const pmix_query_t *query, pmix_info_t *result)
{
    const struct local_job *job = jobs_first();
    const char *set = "";
    pmix_proc_t *members = NEW_ARRAY(pmix_proc_t, job->size);
    size_t count = 0;

    for (const pmix_info_t *qualifier = query->qualifiers; qualifier < query->qualifiers + query->nqual; qualifier++)
        if (PMIX_CHECK_KEY(qualifier, PMIX_PSET_NAME) && qualifier->value.data.string)
            set = qualifier->value.data.string;
    for (const struct rank *rank = job->ranks; rank < job->ranks + job->size; rank++)
        if (words_contain(&plan.programs[rank->app_number].process_sets, set)) members[count++] = jobs_name_of(rank);
    if (count)
        PMIx_Info_load(result, PMIX_QUERY_PSET_MEMBERSHIP, &(pmix_data_array_t){PMIX_PROC, count, members},
                       PMIX_DATA_ARRAY);
    free(members);
}

void process_sets_answer(const char *question, const pmix_query_t *query, pmix_info_t *result)
{
    if (!strcmp(question, PMIX_QUERY_PSET_NAMES)) list_names(result);
    if (!strcmp(question, PMIX_QUERY_PSET_MEMBERSHIP)) list_members(query, result);
}
