/* The order of the trials, and the watchdog that ends the job if a call never returns. */
#include "tools/check/check.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "base/text.h"
#include "core/device.h"
#include "runtime/hardware.h"
#include "runtime/runtime.h"
#include "tools/check/report.h"
#include "tools/check/trial.h"
#include "tools/tool.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#define USAGE "usage: weft-info check [--all] [--timeout TIME], under srun, prterun or mpiexec"

enum { EXIT_SLOW = 3, WAITS_PER_LIMIT = 5, SECONDS_TO_REPORT = 2 };

static int64_t time_limit = 50 * SECOND, start_time;
static struct trial trial;
static struct report report;

/* ---- Before MPI ---- */

/* Every rank finds the same mistake, and the job says it once. */
#define refuse(...) runtime_abort(EXIT_USAGE, memory_format(__VA_ARGS__))

static void read_options(char **arguments)
{
    for (; *arguments; arguments++) {
        char *name = *arguments + strspn(*arguments, "-"), *value = strchr(name, '=');
        if (value) *value++ = '\0';

        int option = text_find_choice(name, "all|timeout|help|h");
        if (option < 0 || (option == 0 && value)) refuse("weft-info check has no option \"%s\"\n" USAGE, name);
        if (option > 1) {
            puts(USAGE);
            tool_exit(EXIT_SUCCESS);
        }
        report.in_full |= option == 0;
        if (option != 1) continue;
        if (!value) value = arguments[1] ? *++arguments : "";
        if (!text_parse_duration(value, &time_limit) || time_limit < SECOND)
            refuse("--timeout is \"%s\"\nGive a time of a second or more, such as 90 or 5m.", value);
    }
}

static bool bears_on_weft(const char *variable)
{
    static const char *const prefixes[] = {"WEFT_",
                                           "FI_",
                                           "PSM2_",
                                           "PSM3_",
                                           "HFI_",
                                           "OMP_NUM_THREADS=",
                                           "LD_LIBRARY_PATH=",
                                           "LD_PRELOAD=",
                                           "SLURM_JOB_ID=",
                                           "SLURM_CPU_BIND_TYPE="};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (!strncmp(variable, prefixes[i], strlen(prefixes[i]))) return true;
    return false;
}

static void print_preamble(void (*print_versions)(void))
{
    puts("Versions");
    print_versions();
    printf("Job\n  %d rank%s, %s\n", job.size, job.size == 1 ? "" : "s", runtime_describe_launcher());
    for (char **variable = environ; *variable; variable++)
        if (bears_on_weft(*variable)) printf("  %s\n", *variable);
    fflush(stdout);
}

static char *name_of_node(int leader)
{
    char *host = runtime_host_of(leader);
    char *name = memory_format(settings.node_size ? "%s/%d" : "%s", host ? host : job.host, leader);

    free(host);
    return name;
}

/* Rank 0 speaks first. Another does so only if that has not ended the job. */
static void *watch(void *unused)
{
    int64_t end = start_time + time_limit + (job.rank ? 2 * SECONDS_TO_REPORT * SECOND : 0);
    struct timespec alarm = {end / SECOND, end % SECOND};

    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &alarm, NULL)) continue;

    int peer = trial_peer;
    char *story = memory_format("the check has run out of time, %s%s%s\n--timeout gives it longer.", trial_activity,
                                peer < 0 ? "" : ", in a call that sends to ", peer < 0 ? "" : name_of_node(peer));
    if (job.rank == 0) {
        printf("FAILED: %.*s\n", (int)strcspn(story, "\n"), story);
        fflush(stdout);
        runtime_request_report();
        sleep(SECONDS_TO_REPORT);
    }
    runtime_abort(EXIT_FAILURE, story);
}

/* Unless the user has chosen, Weft gives up on a peer before the check does, since its error has both addresses. */
static void prepare(void)
{
    struct rlimit descriptors;

    if (!getenv("WEFT_PEER_TIMEOUT")) settings.peer_timeout = trial.patience / 2;
    if (job.rank || getrlimit(RLIMIT_NOFILE, &descriptors)) return;
    descriptors.rlim_cur = descriptors.rlim_max; /* it hears from every node */
    setrlimit(RLIMIT_NOFILE, &descriptors);
}

/* ---- The trials ---- */

static void describe_self(struct findings *findings)
{
    char *transports = device_describe_transports(), *binding = runtime_describe_binding(), locked[32] = "unlimited";
    struct utsname system;
    struct rlimit limit;

    snprintf(findings->transports, sizeof findings->transports, "%s", transports);
    snprintf(findings->binding, sizeof findings->binding, "%s", binding);
    free(transports);
    free(binding);
    if (trial.place) return;
    uname(&system);
    if (!getrlimit(RLIMIT_MEMLOCK, &limit) && limit.rlim_cur != RLIM_INFINITY)
        snprintf(locked, sizeof locked, "%llu KiB", (unsigned long long)limit.rlim_cur >> 10);
    snprintf(findings->layout, sizeof findings->layout, "Linux %s on %s; %d cores%s; locked memory %s\n",
             system.release, system.machine, hwloc_get_nbobjs_by_type(hardware_topology(), HWLOC_OBJ_CORE),
             job.oversubscribed ? ", fewer than ranks" : "", locked);
}

static void open_trial(void)
{
    trial.roster = roster_make(job.size, runtime_node_of);
    trial.rank = job.rank;
    trial.node = trial.roster.node_of[job.rank];
    trial.place = roster_place_of(&trial.roster, job.rank);
    trial.comm = MPI_COMM_WORLD;
    MPI_Comm_set_errhandler(trial.comm, MPI_ERRORS_RETURN);
    describe_self(&trial.findings);
    trial.deadline = clock_now() + trial.patience;
    if (job.rank) return;

    report.out = stdout;
    report.roster = &trial.roster;
    report.nodes = NEW_ARRAY(struct findings, trial.roster.node_count);
    report.names = NEW_ARRAY(char *, trial.roster.node_count);
    for (int node = 0; node < trial.roster.node_count; node++)
        report.names[node] = name_of_node(roster_rank_at(&trial.roster, node, 0));
}

/* At rank 0, ends the job if the trial has found a fault. */
static void judge(const char *heading)
{
    puts(heading);
    if (!report_faults(&report)) return;
    puts("FAILED");
    runtime_abort(EXIT_FAILURE, "the check has failed, as its report says");
}

static void check_messages(void)
{
    int nodes = trial.roster.node_count, partners = MIN(trial.roster.meetings, nodes - 1);

    try_messages(&trial);
    trial_gather(&trial, report.nodes);
    if (job.rank) return;
    report_layouts(&report);
    judge("Messages");
    if (nodes == 1)
        puts("  right within the one node");
    else if (partners == nodes - 1)
        printf("  right within and between all %d nodes\n", nodes);
    else
        printf("  right within all %d nodes, and from each to %d others; more ranks reach more\n", nodes, partners);
}

static bool check_speed(void)
{
    try_speed(&trial);
    trial_gather(&trial, report.nodes);
    if (job.rank) return false;
    judge("Speed: the median of the nodes, and their range");
    if (job.size == 1) puts("  not measured, with one rank");
    return report_speeds(&report);
}

static void check_collectives_and_windows(void)
{
    struct collective_times times = try_collectives(&trial);

    try_windows(&trial);
    trial.deadline = clock_now() + trial.patience;
    trial_gather(&trial, report.nodes);
    if (job.rank) return;
    judge("Collectives and windows");
    printf("  right on all ranks; a barrier takes %.1f us, and a short allreduce %.1f us\n", times.barrier * 1e6,
           times.allreduce * 1e6);
}

void check_nodes(char **arguments, void (*print_versions)(void))
{
    pthread_t watchdog;

    start_time = clock_now();
    read_options(arguments);

    int provided, err = settings_load();
    if (!err) err = runtime_open();
    if (err) refuse("%s", error_story(err));
    trial.patience = time_limit / WAITS_PER_LIMIT;
    if (job.rank == 0) print_preamble(print_versions);
    prepare();
    trial_activity = "in MPI_Init, which waits for every rank to start and to open its device";
    if (pthread_create(&watchdog, NULL, watch, NULL)) runtime_abort(EXIT_FAILURE, "cannot start a thread");
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    open_trial();

    check_messages();
    trial_go_on(&trial);
    bool is_slow = check_speed();
    trial_go_on(&trial);
    check_collectives_and_windows();
    trial_go_on(&trial);

    trial_activity = "in MPI_Finalize";
    MPI_Finalize();
    if (job.rank == 0)
        printf("%s, in %.1f s\n", is_slow ? "SLOW, but right" : "PASSED", (double)(clock_now() - start_time) / SECOND);
    exit(is_slow ? EXIT_SLOW : EXIT_SUCCESS); /* PMIx must be left, which tool_exit would not do */
}
