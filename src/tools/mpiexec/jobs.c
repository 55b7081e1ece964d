#include "tools/mpiexec/jobs.h"

#include "base/error.h"
#include "base/memory.h"
#include "runtime/program.h"
#include "tools/mpiexec/attachment.h"
#include "tools/mpiexec/binding.h"
#include "tools/mpiexec/debugger.h"
#include "tools/mpiexec/descriptors.h"
#include "tools/mpiexec/output.h"
#include "tools/mpiexec/prebuilt.h"
#include "tools/mpiexec/processes.h"
#include "tools/mpiexec/rank_output.h"
#include "tools/mpiexec/server.h"
#include "tools/mpiexec/signals.h"
#include "tools/mpiexec/task.h"
#include "tools/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

static struct list jobs = LIST_INITIALIZER(jobs);
int running_ranks;

/* All that a child needs between fork and exec, where it may not allocate. */
struct birth {
    char *file, *directory;
    char **arguments;
    struct words under_debugger; /* the whole command, or nothing */
    struct words environment, for_prebuilt;
    const cpu_set_t *processors;
    int input, output, error;
};

static struct words environment_for(const struct rank *rank, const struct birth *birth, const struct program *program)
{
    struct place place = {rank->number, rank->job->size, rank->number, rank->job->size, rank->app_number};
    struct words environment = {0};

    for (char **variable = environ; *variable && !plan.clean_environment; variable++)
        if (!task_is_of_outer_job(*variable) && strncmp(*variable, "PWD=", 4) != 0) words_add(&environment, *variable);
    words_format(&environment, "PWD=%s", birth->directory);
    task_add_variables(&environment, place, program);
    for (int i = 0; i < birth->for_prebuilt.count; i++) words_assign(&environment, birth->for_prebuilt.items[i]);
    server_add_contact(rank, &environment);
    return environment;
}

/* Ranks stay in mpiexec's process group, so that the terminal serves them as it does any pipeline. */
static void become_rank(const struct birth *birth, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) return;
    signals_release();
    descriptors_withhold_own();
    if (birth->processors) sched_setaffinity(0, sizeof *birth->processors, birth->processors);
    dup2(birth->input, STDIN_FILENO);
    dup2(birth->output, STDOUT_FILENO);
    dup2(birth->error, STDERR_FILENO);
    if (chdir(birth->directory)) return;
    if (birth->under_debugger.count)
        execvpe(*birth->under_debugger.items, birth->under_debugger.items, birth->environment.items);
    else
        execvpe(birth->file, birth->arguments, birth->environment.items);
}

/* Returns 0 or an errno, which a failed child sends back through a pipe that exec would have closed. */
static int fork_rank(struct rank *rank, const struct birth *birth)
{
    int report[2], reason = 0;
    pid_t parent = getpid();

    if (birth->output < 0 || birth->error < 0 || pipe2(report, O_CLOEXEC)) return errno;

    pid_t pid = fork();
    if (pid == 0) {
        become_rank(birth, parent);
        reason = errno;
        (void)!write(report[1], &reason, sizeof reason);
        _exit(EXIT_CANNOT_RUN);
    }
    if (pid < 0) reason = errno;
    close(report[1]);
    (void)!read(report[0], &reason, sizeof reason);
    close(report[0]);
    if (pid > 0) {
        rank->pid = pid;
        rank->job->running++;
        running_ranks++;
    }
    return reason;
}

/* A debugger that talks to the user gets the terminal itself. */
static int open_stream(const struct rank *rank, int destination, const char *tag, bool reads)
{
    bool is_direct = reads && debugger_is_interactive(rank->number) && isatty(destination);

    return is_direct ? fcntl(destination, F_DUPFD_CLOEXEC, 0) : output_open(destination, tag, reads);
}

static int open_streams(const struct rank *rank, struct birth *birth)
{
    static int nothing;
    bool is_first_job = rank->job->number == 0, reads = is_first_job && rank->number == plan.stdin_rank;
    char tag[32] = "";

    if (!nothing) nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (plan.tag_output && is_first_job) sprintf(tag, "[%d] ", rank->number);
    if (plan.tag_output && !is_first_job) sprintf(tag, "[%d.%d] ", rank->job->number, rank->number);
    birth->input = reads ? STDIN_FILENO : nothing;

    int err = rank_output_open(rank->job->number, rank->number, &birth->output, &birth->error);
    if (err) return err;
    if (birth->output < 0) birth->output = open_stream(rank, STDOUT_FILENO, tag, reads);
    if (birth->error < 0)
        birth->error = plan.merge_output ? birth->output : open_stream(rank, STDERR_FILENO, tag, reads);
    return MPI_SUCCESS;
}

static void add_debugger(const struct rank *rank, struct birth *birth)
{
    if (rank->job->number == 0) debugger_add_command(&birth->under_debugger, rank->number);
    if (!birth->under_debugger.count) return;
    words_add(&birth->under_debugger, birth->file);
    words_add_all(&birth->under_debugger, birth->arguments + 1);
}

static int start_rank(struct rank *rank, const struct program *program, struct birth *birth)
{
    int err = open_streams(rank, birth);

    if (err) {
        close(birth->output);
        return err;
    }
    birth->environment = environment_for(rank, birth, program);
    birth->processors = rank->job->number == 0 ? binding_of(rank->number) : NULL;
    add_debugger(rank, birth);

    int reason = fork_rank(rank, birth);
    close(birth->output);
    if (birth->error != birth->output) close(birth->error);
    words_free(&birth->environment);
    words_free(&birth->under_debugger);
    if (!reason) return MPI_SUCCESS;
    return error_new(MPI_ERR_SPAWN, "cannot start rank %d, %s: %s%s", rank->number, birth->file, strerror(reason),
                     reason == EMFILE || reason == EAGAIN
                         ? "\nAsk for fewer ranks, or raise `ulimit -n` and `ulimit -u`."
                     : reason == ENOENT ? "\nIts interpreter is missing: check its first line."
                                        : "");
}

/* Nobody can guess its name, which is thus what lets a process into the PMIx server. */
static struct local_job *new_job(const struct program *programs, int count)
{
    static int jobs_made;
    struct local_job *job = NEW(struct local_job);
    uint64_t secret[2];

    if (getrandom(secret, sizeof secret, 0) != sizeof secret) tool_fail(EXIT_FAILURE, "cannot get random numbers: %m");
    job->number = jobs_made++;
    snprintf(job->name, sizeof job->name, "weft.%" PRIx64 ".%" PRIx64, secret[0], secret[1]);
    for (int i = 0; i < count; i++) {
        job->ranks = memory_resize(job->ranks, job->size + programs[i].count, sizeof *job->ranks);
        for (int end = job->size + programs[i].count; job->size < end; job->size++)
            job->ranks[job->size] = (struct rank){.job = job, .number = job->size, .app_number = i};
    }
    list_append(&jobs, &job->link);
    return job;
}

static int prepare_birth(const struct program *program, struct birth *birth)
{
    int err = program_find_directory(program->directory ? program->directory : plan.directory, &birth->directory);

    birth->arguments = program->command.items;
    if (!err) err = program_find(birth->arguments[0], program->path, birth->directory, &birth->file);
    return err ? err : prebuilt_add_variables(&birth->for_prebuilt, program, birth->file);
}

static void abandon(struct local_job *job)
{
    for (struct rank *rank = job->ranks; rank < job->ranks + job->size; rank++) {
        if (!rank->pid) continue;
        kill(rank->pid, SIGKILL);
        waitpid(rank->pid, NULL, 0);
        jobs_bury(rank);
    }
}

int jobs_start(const struct program *programs, int count, struct local_job **started)
{
    struct local_job *job = *started = new_job(programs, count);
    struct birth *births = NEW_ARRAY(struct birth, count);
    int err = MPI_SUCCESS;

    for (int i = 0; i < count && !err; i++) err = prepare_birth(&programs[i], &births[i]);
    if (!err) err = server_register(job, binding_is_crowded(running_ranks + job->size));
    for (struct rank *rank = job->ranks; rank < job->ranks + job->size && !err; rank++)
        err = start_rank(rank, &programs[rank->app_number], &births[rank->app_number]);
    if (err) abandon(job);
    for (int i = 0; i < count && !err && job->number == 0; i++) words_add(&job->files, births[i].file);
    if (!err && job->number == 0) attachment_offer(job);

    for (int i = 0; i < count; i++) {
        free(births[i].file);
        free(births[i].directory);
        words_free(&births[i].for_prebuilt);
    }
    free(births);
    return err;
}

int jobs_adopt(struct local_job **adopted)
{
    struct local_job *job = *adopted = new_job(&(struct program){.count = 1}, 1);

    job->ranks->stage = INSIDE_MPI;
    job->running = running_ranks = 1;
    return server_register(job, false);
}

void jobs_forget_if_gone(struct local_job *job)
{
    if (!job->number || job->running) return;
    server_forget(job);
    list_remove(&job->link);
    free(job->ranks);
    free(job);
}

struct local_job *jobs_first(void)
{
    return CONTAINER_OF(jobs.next, struct local_job, link);
}

struct rank *jobs_next_running(struct rank *rank)
{
    int number = rank ? rank->number + 1 : 0;

    for (struct list *link = rank ? &rank->job->link : jobs.next; link != &jobs; link = link->next, number = 0) {
        struct local_job *job = CONTAINER_OF(link, struct local_job, link);
        for (; number < job->size; number++)
            if (job->ranks[number].pid) return &job->ranks[number];
    }
    return NULL;
}

pmix_proc_t jobs_name_of(const struct rank *rank)
{
    pmix_proc_t name = {.rank = rank->number};

    strcpy(name.nspace, rank->job->name);
    return name;
}

struct rank *jobs_find_process(pid_t pid)
{
    struct rank *rank = NULL;

    while ((rank = jobs_next_running(rank)) && rank->pid != pid) continue;
    return rank;
}

struct rank *jobs_find_name(const pmix_proc_t *name)
{
    list_for_each(link, &jobs) {
        struct local_job *job = CONTAINER_OF(link, struct local_job, link);
        if (!strcmp(job->name, name->nspace) && name->rank < (pmix_rank_t)job->size) return &job->ranks[name->rank];
    }
    return NULL;
}

void jobs_bury(struct rank *rank)
{
    for (int i = 0; i < rank->leftovers.count; i++) unlink(rank->leftovers.items[i]);
    words_free(&rank->leftovers);
    rank->pid = 0;
    rank->has_ended = true;
    rank->job->running--;
    running_ranks--;
}

void jobs_signal(int signal_number)
{
    for (struct rank *rank = NULL; (rank = jobs_next_running(rank));) kill(rank->pid, signal_number);
}

void jobs_kill(void)
{
    jobs_signal(SIGKILL);
    processes_signal(SIGKILL);
    list_for_each(link, &jobs) abandon(CONTAINER_OF(link, struct local_job, link));
    processes_kill();
}
