/* Who and where a process is, and where its output goes. */
#include "base/log.h"
#include "base/memory.h"

#include <fcntl.h>
#include <mpe.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Not from MPI, since libmpe speaks before MPI_Init and in signal handlers too. */
__attribute__((constructor)) static void introduce(void)
{
    const char *rank = getenv("PMIX_RANK");
    struct utsname node;

    uname(&node);
    log_identify(rank ? atoi(rank) : 0, node.nodename);
}

void MPE_Comm_global_rank(MPI_Comm comm, int rank, int *grank)
{
    MPI_Group group, world;

    *grank = MPI_UNDEFINED;
    if (PMPI_Comm_group(comm, &group)) return;
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    PMPI_Group_translate_ranks(group, 1, &rank, world, grank);
    PMPI_Group_free(&world);
    PMPI_Group_free(&group);
}

void MPE_GetHostName(char *name, int nlen)
{
    struct addrinfo *found;
    struct utsname node;

    uname(&node);

    int is_known = !getaddrinfo(node.nodename, NULL, &(struct addrinfo){.ai_flags = AI_CANONNAME}, &found);
    snprintf(name, MAX(nlen, 0), "%s", is_known ? found->ai_canonname : node.nodename);
    if (is_known) freeaddrinfo(found);
}

/* The caller frees it. */
static char *with_rank(const char *name)
{
    const char *mark = strchr(name, '%');
    int rank = 0;

    if (!mark || mark[1] != 'd') return memory_format("%s", name);
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return memory_format("%.*s%d%s", (int)(mark - name), name, rank, mark + 2);
}

void MPE_IO_Stdout_to_file(const char *name, int mode)
{
    char *path = with_rank(name);

    fflush(stdout);

    int descriptor = open(path, O_WRONLY | O_CREAT, mode);
    if (descriptor < 0 || dup2(descriptor, STDOUT_FILENO) < 0)
        log_message("%s: cannot write to %s: %m\nThe output stays where it was. Name another file.", __func__, path);
    if (descriptor >= 0 && descriptor != STDOUT_FILENO) close(descriptor);
    free(path);
}
