#include "coll/algorithm.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "base/text.h"
#include "core/lifecycle.h"

#include <stdio.h>

/* In the order of enum algorithm. */
static const char algorithm_names[] = "auto|nodes|rails|shared|allreduce|binomial|bruck|chain|dissemination|doubling|"
                                      "halving|linear|pairwise|ring|scatter";

static const struct {
    const char *name, *algorithms;
} kinds[COLL_KINDS] = {
    [COLL_BARRIER] = {"barrier", "auto|dissemination|shared"},
    [COLL_BCAST] = {"bcast", "auto|binomial|scatter|shared"},
    [COLL_REDUCE] = {"reduce", "auto|binomial|halving|pairwise|shared"},
    [COLL_ALLREDUCE] = {"allreduce", "auto|doubling|halving|pairwise|rails|shared"},
    [COLL_REDUCE_SCATTER] = {"reduce_scatter", "auto|allreduce|halving|pairwise|shared"},
    [COLL_ALLGATHER] = {"allgather", "auto|bruck|ring|shared"},
    [COLL_ALLTOALL] = {"alltoall", "auto|bruck|nodes|pairwise|shared"},
    [COLL_SCAN] = {"scan", "auto|doubling|chain"},
    [COLL_EXSCAN] = {"exscan", "auto|doubling|chain"},
    [COLL_GATHER] = {"gather", "auto|binomial|linear|nodes"},
    [COLL_GATHERV] = {"gatherv", NULL},
    [COLL_SCATTER] = {"scatter", "auto|binomial|linear|nodes"},
    [COLL_SCATTERV] = {"scatterv", NULL},
    [COLL_NEIGHBOR_ALLGATHER] = {"neighbor_allgather", NULL},
    [COLL_NEIGHBOR_ALLTOALL] = {"neighbor_alltoall", NULL},
};

enum algorithm forced_algorithms[COLL_KINDS];

const char *collective_name(enum collective_kind kind)
{
    return kinds[kind].name;
}

static int refuse_collective(const char *name)
{
    char list[200];
    int length = 0;

    for (int kind = 0; kind < COLL_KINDS; kind++)
        if (kinds[kind].algorithms) length += snprintf(list + length, sizeof list - length, "|%s", kinds[kind].name);
    return error_new(MPI_ERR_ARG,
                     "WEFT_COLL_ALGORITHM has \"%.40s\", which is no collective with a choice of algorithms\n"
                     "Write collective=algorithm, where the collective is one of %s.",
                     name, list + 1);
}

static int force_one(char *entry, enum algorithm *forced)
{
    const char *name = strsep(&entry, "="), *choice = entry ? entry : "";

    for (int kind = 0; kind < COLL_KINDS; kind++) {
        if (!kinds[kind].algorithms || text_find_choice(name, kinds[kind].name) < 0) continue;
        if (text_find_choice(choice, kinds[kind].algorithms) < 0)
            return error_new(MPI_ERR_ARG,
                             "WEFT_COLL_ALGORITHM has \"%.40s\", which is no algorithm of %s\nUse one of %s.", choice,
                             kinds[kind].name, kinds[kind].algorithms);
        forced[kind] = text_find_choice(choice, algorithm_names);
        return MPI_SUCCESS;
    }
    return refuse_collective(name);
}

int algorithms_force(const char *list)
{
    enum algorithm forced[COLL_KINDS] = {ALGORITHM_AUTO};
    char *copy = text_trimmed(list), *rest = copy;
    int err = MPI_SUCCESS;

    while (rest && !err) {
        char *entry = text_trimmed(strsep(&rest, ",;"));

        if (*entry) err = force_one(entry, forced);
        free(entry);
    }
    free(copy);
    if (!err) memcpy(forced_algorithms, forced, sizeof forced);
    return err;
}

static int read_settings(struct comm *everyone)
{
    return algorithms_force(settings.coll_algorithm);
}

__attribute__((constructor)) static void join_lifecycle(void)
{
    static struct lifecycle_hook hook = {.opened = read_settings};

    lifecycle_join(&hook);
}
