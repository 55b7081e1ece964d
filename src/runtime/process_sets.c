/* The launcher's named sets of processes. It tells each rank's sets at start-up, so no question goes to it. */
#include "base/error.h"
#include "base/memory.h"
#include "runtime/client.h"
#include "runtime/dynamic.h"
#include "runtime/runtime.h"

static bool contains(const struct words *names, const char *name)
{
    for (int i = 0; i < names->count; i++)
        if (!strcmp(names->items[i], name)) return true;
    return false;
}

static struct words sets_of(int rank)
{
    pmix_value_t *value = client_get(rank, PMIX_PSET_NAME);
    struct words names = {0};

    if (value && value->type == PMIX_STRING) words_split(&names, value->data.string, ",");
    client_release(value);
    return names;
}

void runtime_list_process_sets(struct words *names)
{
    for (int rank = 0; rank < job.size; rank++) {
        struct words sets = sets_of(rank);
        for (int i = 0; i < sets.count; i++)
            if (!contains(names, sets.items[i])) words_add(names, sets.items[i]);
        words_free(&sets);
    }
}

int runtime_process_set(const char *name, int **ranks, int *count)
{
    *ranks = NEW_ARRAY(int, job.size);
    *count = 0;
    for (int rank = 0; rank < job.size; rank++) {
        struct words sets = sets_of(rank);
        if (contains(&sets, name)) (*ranks)[(*count)++] = rank;
        words_free(&sets);
    }
    if (*count) return MPI_SUCCESS;
    free(*ranks);
    *ranks = NULL;
    return error_new(MPI_ERR_ARG, "there is no process set \"%.200s\"\nMPI_Session_get_nth_pset lists them.", name);
}
