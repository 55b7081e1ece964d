#include "tools/mpiexec/attachment.h"

#include "base/memory.h"
#include "tools/mpiexec/descriptors.h"
#include "tools/tool.h"

#include <dirent.h>
#include <ftw.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pmix.h>
#include <poll.h>
#include <unistd.h>

static char *directory;
static pid_t *pids;
static const struct local_job *_Atomic offered;

const char *attachment_open(void)
{
    const char *temporary = getenv("TMPDIR");

    directory = memory_format("%s/weft.XXXXXX", temporary && *temporary ? temporary : P_tmpdir);
    if (!mkdtemp(directory))
        tool_fail(EXIT_FAILURE, "cannot make %s for tools: %m\nSet TMPDIR to another directory.", directory);
    return directory;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    remove(path);
    return 0;
}

void attachment_close(void)
{
    if (directory) nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void attachment_offer(const struct local_job *job)
{
    if (!directory) return;
    pids = NEW_ARRAY(pid_t, job->size);
    for (int rank = 0; rank < job->size; rank++) pids[rank] = job->ranks[rank].pid;
    offered = job;
    if (plan.waits_for_tool) log_message("the ranks wait in MPI_Init for a tool to attach to process %d", getpid());
}

/* ---- Who may attach ----
 *
 * A tool can start processes, and PMIx believes the user id that it claims. PMIx does not tell its socket either, so
 * the kernel is asked whether every connection to this process comes from this user. */

/* By its port, the address of each of this user's sockets that is connected to `server`. */
static void list_own_sockets(const struct sockaddr_in *server, in_addr_t *addresses)
{
    FILE *table = fopen("/proc/net/tcp", "re");
    char line[256];

    while (table && fgets(line, sizeof line, table)) {
        unsigned address, port, far_address, far_port, state, user;
        if (sscanf(line, "%*s %x:%x %x:%x %x %*s %*s %*s %u", &address, &port, &far_address, &far_port, &state,
                   &user) == 6 &&
            state == TCP_ESTABLISHED && user == geteuid() && far_address == server->sin_addr.s_addr &&
            far_port == ntohs(server->sin_port))
            addresses[(uint16_t)port] = address;
    }
    if (table) fclose(table);
}

static bool is_open_connection(int socket, struct sockaddr_in *own)
{
    struct pollfd hang_up = {socket, 0, 0};
    int listens = 0;

    getsockopt(socket, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
    getsockname(socket, (struct sockaddr *)own, &(socklen_t){sizeof *own});
    return !listens && (own->sin_family == AF_INET || own->sin_family == AF_INET6) && poll(&hang_up, 1, 0) == 0;
}

/* Says whether there were any. PMIx's are the only network sockets that this process has made. */
static bool hang_up_on_others(void)
{
    DIR *descriptors = opendir("/proc/self/fd");
    in_addr_t *addresses = NULL;
    bool has_found = !descriptors;

    for (const struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        int socket = *entry->d_name == '.' ? -1 : (int)strtol(entry->d_name, NULL, 10);
        struct sockaddr_in own = {0}, peer = {0};

        if (descriptors_is_inherited(socket) || !is_open_connection(socket, &own)) continue;
        if (!addresses) list_own_sockets(&own, addresses = NEW_ARRAY(in_addr_t, UINT16_MAX + 1));
        if (own.sin_family == AF_INET && !getpeername(socket, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) &&
            addresses[ntohs(peer.sin_port)] == peer.sin_addr.s_addr)
            continue;
        shutdown(socket, SHUT_RDWR);
        has_found = true;
    }
    if (descriptors) closedir(descriptors);
    free(addresses);
    return has_found;
}

/* PMIx 4.2 crashes when it is told to refuse a tool, so such a one gets no answer. */
void attachment_admit(pmix_info_t *details, size_t count, pmix_tool_connection_cbfunc_t answer, void *answer_argument)
{
    static int tools;
    pmix_proc_t name = {.rank = 0};

    snprintf(name.nspace, sizeof name.nspace, "weft.%d.tool.%d", getpid(), tools++);
    if (hang_up_on_others())
        log_message("warning: a tool was turned away, since another user had connected to mpiexec");
    else
        answer(PMIX_SUCCESS, &name, answer_argument);
}

/* ---- What it may ask ---- */

static void list_processes(const struct local_job *job, const char *question, pmix_info_t *result)
{
    pmix_proc_info_t *table = NEW_ARRAY(pmix_proc_info_t, job->size);
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof host - 1);
    for (const struct rank *rank = job->ranks; rank < job->ranks + job->size; rank++)
        table[rank->number] = (pmix_proc_info_t){
            jobs_name_of(rank), host, job->files.items[rank->app_number],
            pids[rank->number], 0,    rank->has_ended ? PMIX_PROC_STATE_TERMINATED : PMIX_PROC_STATE_RUNNING};
    PMIx_Info_load(result, question, &(pmix_data_array_t){PMIX_PROC_INFO, job->size, table}, PMIX_DATA_ARRAY);
    free(table);
}

void attachment_answer(const char *question, pmix_info_t *result)
{
    const struct local_job *job = offered;

    if (!job) return;
    if (!strcmp(question, PMIX_QUERY_NAMESPACES)) PMIx_Info_load(result, question, job->name, PMIX_STRING);
    if (!strcmp(question, PMIX_QUERY_PROC_TABLE) || !strcmp(question, PMIX_QUERY_LOCAL_PROC_TABLE))
        list_processes(job, question, result);
}
