/* Joining the job and leaving it, whatever the launcher. */
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/text.h"
#include "runtime/launcher.h"
#include "runtime/pmi/wire.h"
#include "runtime/protocol.h"
#include "runtime/seat.h"
#include "runtime/streams.h"

#include <unistd.h>

struct job job;
struct membership membership = {.launcher = &no_launcher};

static pid_t joined_process; /* a forked child is not the rank */

const char *launcher_variable(const char *name)
{
    return membership.is_helper ? NULL : getenv(name);
}

int launcher_number(const char *name, int otherwise)
{
    const char *text = launcher_variable(name);
    int number;

    return text && text_parse_number(text, &number) ? number : otherwise;
}

/* ---- Joining ---- */

/* Lines that are printed before MPI_Init count too. */
__attribute__((constructor)) static void arrive(void)
{
    if (getenv("PMIX_NAMESPACE") || getenv("PMI_FD")) streams_pass_on_lines();
}

/* PMI's socket reaches only the ranks, whereas PMIx's variables may be those of an outer launcher. */
static const struct launcher *choose_launcher(void)
{
    bool has_socket = wire_is_offered();

    membership.is_helper = !seat_take() && !has_socket;
    if (has_socket) return launcher_number("PMI_SIZE", 0) == 1 ? &no_launcher : &launcher_of_pmi;
    return launcher_variable("PMIX_NAMESPACE") ? &launcher_of_pmix : &no_launcher;
}

static void note_exit(int status, void *unused)
{
    membership.exit_status = status;
}

static int join(void)
{
    joined_process = getpid();
    gethostname(job.host, sizeof job.host - 1);

    const struct launcher *launcher = choose_launcher();
    job.spawned = launcher_variable(VARIABLE_INHERITANCE);

    int err = launcher->join();
    log_identify(job.rank, job.host);
    if (err) return err;

    on_exit(note_exit, NULL);
    job.app_number = launcher_number(VARIABLE_APP_NUMBER, job.app_number);
    job.universe_size = launcher_number(VARIABLE_UNIVERSE_SIZE, job.universe_size);
    job.initial_errhandler = launcher_variable(VARIABLE_ERRHANDLER);
    job.memory_kinds = launcher_variable(VARIABLE_MEMORY_KINDS);
    if (launcher_variable(VARIABLE_DEADLINE)) news_at_deadline(launcher_variable(VARIABLE_DEADLINE));
    return MPI_SUCCESS;
}

static int join_once(void)
{
    static int result;

    if (!joined_process) result = join();
    return result;
}

static void set_open(bool is_open)
{
    membership.is_open = is_open;
    if (membership.launcher->note_presence) membership.launcher->note_presence();
}

int runtime_open(void)
{
    int err = join_once();

    if (!err) set_open(true);
    return err;
}

const char *runtime_describe_launcher(void)
{
    return membership.launcher->description;
}

char *runtime_host_of(int rank)
{
    return membership.launcher->host_of ? membership.launcher->host_of(rank) : NULL;
}

/* ---- Values and the fence ---- */

void runtime_offer(const char *key, const void *value, size_t size)
{
    if (job.size > 1) membership.launcher->offer(key, value, size);
}

int runtime_publish(void)
{
    return job.size > 1 ? membership.launcher->publish() : MPI_SUCCESS;
}

int runtime_fetch(int rank, const char *key, void *value, size_t size, int64_t patience)
{
    return membership.launcher->fetch(rank, key, value, size, patience);
}

int launcher_refuse_size(int rank, const char *key, size_t size)
{
    return error_new(MPI_ERR_OTHER, "rank %d's %s does not have %zu bytes\nRun one version of Weft on all hosts.", rank,
                     key, size);
}

int runtime_fence(bool (*meanwhile)(void *), void *argument)
{
    return job.size > 1 ? membership.launcher->fence(meanwhile, argument) : MPI_SUCCESS;
}

/* ---- Leaving ---- */

void runtime_close(void)
{
    set_open(false);
}

/* A launcher cannot be joined twice, and a session may follow any MPI_Finalize. So it is left only when the process
 * ends, after the program's own exit handlers. */
__attribute__((destructor)) static void leave(void)
{
    if (getpid() == joined_process && membership.launcher->leave) membership.launcher->leave();
}

void launcher_check_exit(void)
{
    char reason[64];

    if (!membership.is_open || settings.keep_going) return;
    snprintf(reason, sizeof reason, "exited with status %d without calling MPI_Finalize", membership.exit_status);
    runtime_abort(membership.exit_status ? membership.exit_status : EXIT_FAILURE, reason);
}

void launcher_await_turn_to_speak(void)
{
    int milliseconds = MIN(job.rank, 4) * 100 + job.rank % 16 * 25;

    usleep(milliseconds * MILLISECOND / MICROSECOND);
}

void runtime_abort(int status, const char *reason)
{
    if (status % 256 == 0 && status) status = 1; /* an exit status has eight bits */
    streams_flush();
    join_once();
    membership.launcher->abort(status, reason);
    _exit(status);
}
