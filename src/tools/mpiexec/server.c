#include "tools/mpiexec/server.h"

#include "base/error.h"
#include "base/memory.h"
#include "runtime/protocol.h"
#include "tools/mpiexec/attachment.h"
#include "tools/mpiexec/binding.h"
#include "tools/mpiexec/name_service.h"
#include "tools/mpiexec/process_sets.h"
#include "tools/tool.h"

#include <pmix.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { STOP_SECONDS = 1 };

static pthread_mutex_t requests_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list requests = LIST_INITIALIZER(requests);
static int doorbell;
static char host[256];
static pmix_proc_t self;

/* A request is queued before its sender is answered, and so before the sender can exit. */
static void post(struct server_request request)
{
    struct server_request *copy = memory_duplicate(&request, sizeof request);

    pthread_mutex_lock(&requests_lock);
    list_append(&requests, &copy->link);
    pthread_mutex_unlock(&requests_lock);
    eventfd_write(doorbell, 1);
}

struct server_request *server_take_request(void)
{
    eventfd_read(doorbell, &(eventfd_t){0});
    pthread_mutex_lock(&requests_lock);
    struct list *link = list_is_empty(&requests) ? NULL : list_pop(&requests);
    pthread_mutex_unlock(&requests_lock);
    return link ? CONTAINER_OF(link, struct server_request, link) : NULL;
}

static pmix_status_t on_abort(const pmix_proc_t *sender, void *object, int status, const char *reason,
                              pmix_proc_t *victims, size_t victim_count, pmix_op_cbfunc_t answer, void *answer_argument)
{
    post((struct server_request){.kind = REQUEST_ABORT,
                                 .sender = *sender,
                                 .status = status,
                                 .text = reason && *reason ? memory_format("%s", reason) : NULL});
    answer(PMIX_SUCCESS, answer_argument);
    return PMIX_SUCCESS;
}

static enum request_kind request_for(enum presence presence)
{
    return presence == PRESENCE_MEETING ? REQUEST_MEET : presence == PRESENCE_INSIDE ? REQUEST_ENTER : REQUEST_LEAVE;
}

/* The ranks of a spawned job all meet in MPI_Init, so none leaves while another may wait for it. */
static bool has_ended(const pmix_proc_t *asker, int rank)
{
    const struct local_job *job = jobs_first();

    return !strcmp(asker->nspace, job->name) && rank >= 0 && rank < job->size && job->ranks[rank].has_ended;
}

static pmix_status_t on_job_control(const pmix_proc_t *sender, const pmix_proc_t *targets, size_t target_count,
                                    const pmix_info_t *directives, size_t count, pmix_info_cbfunc_t answer,
                                    void *answer_argument)
{
    if (count && PMIX_CHECK_KEY(directives, KEY_HAS_ENDED))
        return has_ended(sender, directives->value.data.integer) ? PMIX_ERR_NOT_FOUND : PMIX_OPERATION_SUCCEEDED;
    if (count && PMIX_CHECK_KEY(directives, KEY_PRESENCE))
        post((struct server_request){.kind = request_for(directives->value.data.integer), .sender = *sender});
    else if (count && PMIX_CHECK_KEY(directives, KEY_REMOVE) && directives->value.type == PMIX_STRING)
        post((struct server_request){
            .kind = REQUEST_REMOVE, .sender = *sender, .text = memory_format("%s", directives->value.data.string)});
    else
        return PMIX_ERR_NOT_SUPPORTED;
    answer(PMIX_SUCCESS, NULL, 0, answer_argument, NULL, NULL);
    return PMIX_SUCCESS;
}

static pmix_status_t on_spawn(const pmix_proc_t *sender, const pmix_info_t *directives, size_t count,
                              const pmix_app_t *apps, size_t app_count, pmix_spawn_cbfunc_t answer,
                              void *answer_argument)
{
    post((struct server_request){.kind = REQUEST_SPAWN,
                                 .sender = *sender,
                                 .apps = apps,
                                 .app_count = (int)app_count,
                                 .answer = answer,
                                 .answer_argument = answer_argument});
    return PMIX_SUCCESS;
}

/* PMIx completes a fence among local clients itself, unless one of them was lost on the way. */
static pmix_status_t on_fence(const pmix_proc_t *members, size_t member_count, const pmix_info_t *directives,
                              size_t count, char *data, size_t size, pmix_modex_cbfunc_t answer, void *answer_argument)
{
    answer(PMIX_SUCCESS, NULL, 0, answer_argument, NULL, NULL);
    return PMIX_SUCCESS;
}

static pmix_status_t on_query(pmix_proc_t *sender, pmix_query_t *queries, size_t count, pmix_info_cbfunc_t answer,
                              void *answer_argument)
{
    pmix_info_t *results = NEW(pmix_info_t);
    size_t found = 0;

    for (const pmix_query_t *query = queries; query < queries + count; query++) {
        for (char **question = query->keys; question && *question; question++) {
            process_sets_answer(*question, query, &results[found]);
            attachment_answer(*question, &results[found]);
            if (results[found].value.type == PMIX_UNDEF) continue;
            results = memory_resize(results, ++found + 1, sizeof *results);
            results[found] = (pmix_info_t){0};
        }
    }
    if (found) answer(PMIX_SUCCESS, results, found, answer_argument, NULL, NULL);
    for (size_t i = 0; i < found; i++) PMIx_Value_destruct(&results[i].value);
    free(results);
    return found ? PMIX_SUCCESS : PMIX_ERR_NOT_FOUND;
}

int server_start(void)
{
    static pmix_server_module_t module = {.abort = on_abort,
                                          .fence_nb = on_fence,
                                          .job_control = on_job_control,
                                          .spawn = on_spawn,
                                          .query = on_query,
                                          .publish = name_service_publish,
                                          .lookup = name_service_lookup,
                                          .unpublish = name_service_unpublish};
    static pmix_topology_t topology = {.source = "hwloc"};

    gethostname(host, sizeof host - 1);
    snprintf(self.nspace, sizeof self.nspace, "weft.%d", getpid());
    doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    topology.topology = binding_topology(); /* PMIx's own discovery would take longer than all the rest */

    /* The other stores keep a job's data in files, which a kill would leave behind. */
    setenv("PMIX_MCA_gds", "hash", true);

    /* `native` compares the user id that a client claims, which is another in a user namespace. What keeps strangers
     * out is that they do not know a job's name. */
    bool has_own_checks = getenv("PMIX_MCA_psec");
    setenv("PMIX_MCA_psec", "native,none", false);

    char *for_tools = plan.admits_tools ? (char *)attachment_open() : NULL;
    pmix_info_t options[] = {
        {.key = PMIX_TOPOLOGY2, .value = {PMIX_TOPO, .data.topo = &topology}},
        {.key = PMIX_HOSTNAME, .value = {PMIX_STRING, .data.string = host}},
        {.key = PMIX_SERVER_NSPACE, .value = {PMIX_STRING, .data.string = self.nspace}},
        {.key = PMIX_SERVER_RANK, .value = {PMIX_PROC_RANK, .data.rank = self.rank}},
        {.key = PMIX_SERVER_TOOL_SUPPORT, .value = {PMIX_BOOL, .data.flag = true}},
        {.key = PMIX_SERVER_TMPDIR, .value = {PMIX_STRING, .data.string = for_tools}},
    };
    if (for_tools) module.tool_connected = attachment_admit;

    pmix_status_t status = PMIx_server_init(&module, options, COUNT_OF(options) - (for_tools ? 0 : 2));
    if (!has_own_checks) unsetenv("PMIX_MCA_psec");
    if (status != PMIX_SUCCESS)
        tool_fail(EXIT_FAILURE,
                  "cannot start the PMIx server: %s\nIt needs the loopback interface: `ip link set lo up`.",
                  PMIx_Error_string(status));
    return doorbell;
}

static void stay(pmix_status_t status, void *stopped)
{
    sem_post(stopped);
    for (;;) pause();
}

/* PMIx 4.2 may hang or print warnings when it is finalised after a failure, and crash when it loses several clients of
 * one fence. So its thread is sent into a callback that never returns. It is late only if it waits for a frozen client.
 */
void server_stop(void)
{
    static sem_t stopped;
    struct timespec deadline;

    sem_init(&stopped, 0, 0);
    PMIx_server_deregister_client(&(pmix_proc_t){.nspace = "nobody"}, stay, &stopped);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += STOP_SECONDS;
    sem_timedwait(&stopped, &deadline);
}

static void add_number(void *list, const char *key, int number)
{
    PMIx_Info_list_add(list, key, &(uint32_t){number}, PMIX_UINT32);
}

static void add_maps(void *list, int size)
{
    struct words ranks = {0};
    char *node_map, *rank_map;

    for (int rank = 0; rank < size; rank++) words_format(&ranks, "%d", rank);

    char *peers = words_join(&ranks, ",");
    PMIx_generate_regex(host, &node_map);
    PMIx_generate_ppn(peers, &rank_map);
    PMIx_Info_list_add(list, PMIX_LOCAL_PEERS, peers, PMIX_STRING);
    PMIx_Info_list_add(list, PMIX_NODE_MAP, node_map, PMIX_REGEX);
    PMIx_Info_list_add(list, PMIX_PROC_MAP, rank_map, PMIX_REGEX);
    free(rank_map);
    free(node_map);
    free(peers);
    words_free(&ranks);
}

static pmix_data_array_t describe(const struct local_job *job, bool oversubscribed)
{
    void *list = PMIx_Info_list_start();
    pmix_data_array_t facts;

    add_number(list, PMIX_JOB_SIZE, job->size);
    add_number(list, PMIX_LOCAL_SIZE, job->size);
    if (plan.universe_size > job->size) add_number(list, PMIX_UNIV_SIZE, plan.universe_size);
    PMIx_Info_list_add(list, KEY_OVERSUBSCRIBED, &oversubscribed, PMIX_BOOL);
    if (plan.waits_for_tool && job->number == 0)
        PMIx_Info_list_add(list, PMIX_DEBUG_STOP_IN_INIT, &(pmix_rank_t){PMIX_RANK_WILDCARD}, PMIX_PROC_RANK);
    add_maps(list, job->size);
    PMIx_Info_list_convert(list, &facts);
    PMIx_Info_list_release(list);
    return facts;
}

static bool succeeded(pmix_status_t status)
{
    return status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED;
}

int server_register(const struct local_job *job, bool oversubscribed)
{
    pmix_data_array_t facts = describe(job, oversubscribed);
    pmix_status_t status = PMIx_server_register_nspace(job->name, job->size, facts.array, facts.size, NULL, NULL);

    PMIx_Data_array_destruct(&facts);
    for (int i = 0; i < job->size && succeeded(status); i++) {
        pmix_proc_t name = jobs_name_of(&job->ranks[i]);
        status = PMIx_server_register_client(&name, geteuid(), getegid(), NULL, NULL, NULL);
    }
    if (succeeded(status)) return MPI_SUCCESS;
    return error_new(MPI_ERR_SPAWN, "the PMIx server refused the job: %s", PMIx_Error_string(status));
}

void server_forget(const struct local_job *job)
{
    PMIx_server_deregister_nspace(job->name, NULL, NULL);
}

void server_add_contact(const struct rank *rank, struct words *environment)
{
    pmix_proc_t name = jobs_name_of(rank);
    struct words contact = {0};

    PMIx_server_setup_fork(&name, &contact.items);
    for (; contact.items && contact.items[contact.count]; contact.count++)
        words_assign(environment, contact.items[contact.count]);
    words_free(&contact);
}

void server_announce(pmix_status_t event, const struct rank *affected)
{
    pmix_proc_t name = affected ? jobs_name_of(affected) : self;
    pmix_info_t detail = {.key = PMIX_EVENT_AFFECTED_PROC, .value = {PMIX_PROC, .data.proc = &name}};

    PMIx_Notify_event(event, &self, PMIX_RANGE_LOCAL, &detail, 1, NULL, NULL);
}
