#include "comm/memory_kinds.h"

#include "base/memory.h"
#include "base/text.h"
#include "comm/session.h"

#include <string.h>

static const char *const supported[] = {"mpi", "system", "mpi:alloc_mem", "mpi:win_allocate",
                                        "mpi:win_allocate_shared"};

/* Moves past the list's next kind, and gives its position in `supported`, or -1. */
static int take_kind(char **list)
{
    const char *kind = strsep(list, ",");

    for (int i = 0; i < (int)COUNT_OF(supported); i++)
        if (text_find_choice(kind, supported[i]) == 0) return i;
    return -1;
}

char *memory_kinds_granted(const char *requested)
{
    char *wanted = memory_format("%s,mpi,system", requested ? requested : ""), *granted = NULL;
    bool listed[COUNT_OF(supported)] = {false};

    for (char *rest = wanted; rest;) {
        int kind = take_kind(&rest);
        if (kind < 0 || listed[kind]) continue;
        listed[kind] = true;

        char *shorter = granted;
        granted = shorter ? memory_format("%s,%s", shorter, supported[kind]) : memory_format("%s", supported[kind]);
        free(shorter);
    }
    free(wanted);
    return granted;
}

bool memory_kinds_are_supported(const char *kinds)
{
    char *copy = memory_format("%s", kinds), *rest = copy;
    bool all = true;

    while (rest && all) all = take_kind(&rest) >= 0;
    free(copy);
    return all;
}

const char *memory_kinds_of(const struct comm *comm)
{
    const struct session *session = comm->session ? comm->session : world_session;

    return session ? session->memory_kinds : "mpi,system";
}
