#include "comm/process_sets.h"

#include "base/text.h"
#include "runtime/dynamic.h"
#include "runtime/runtime.h"

#include <stdlib.h>

#define WORLD "mpi://WORLD"
#define SELF "mpi://SELF"

void process_sets_list(struct words *names)
{
    words_add(names, WORLD);
    words_add(names, SELF);
    runtime_list_process_sets(names);
}

int process_set_group(const char *name, struct group **group)
{
    int builtin = text_find_choice(name, WORLD "|" SELF), *ranks, count;

    if (builtin >= 0) {
        *group = builtin == 0 ? group_of_range(0, 1, job.size) : group_of_range(job.rank, 1, 1);
        return MPI_SUCCESS;
    }

    int err = runtime_process_set(name, &ranks, &count);
    if (err) return err;
    *group = group_of_processes(ranks, count);
    free(ranks);
    return MPI_SUCCESS;
}
