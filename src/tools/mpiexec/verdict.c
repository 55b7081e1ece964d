#include "tools/mpiexec/verdict.h"

#include "base/clock.h"
#include "base/memory.h"
#include "runtime/seat.h"
#include "tools/mpiexec/output.h"
#include "tools/mpiexec/processes.h"
#include "tools/mpiexec/server.h"
#include "tools/tool.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long a rank gets to end when its own process is ending, and when one below it is, as behind a script. */
#define OWN_END_PATIENCE (20 * SECOND)
#define SCRIPT_PATIENCE (2 * SECOND)

/* The later in this list, the less likely is a failure to follow from another rank's. */
enum failure { COMPLAINED, GAVE_UP, WAS_KILLED };

static struct verdict {
    bool is_reached, is_outlived;
    enum failure failure;
    int status;
    char *message;
    int rank, job; /* the culprit's numbers; the rank is negative without one */
} verdict;

/* A script may have buried its program, and not yet have ended itself. */
static bool has_lost_its_program(const struct rank *rank)
{
    struct words contact = {0};

    if (rank->stage != INSIDE_MPI) return false;
    server_add_contact(rank, &contact);

    bool is_lost = seat_is_empty(&contact);
    words_free(&contact);
    return is_lost;
}

static void suspect_if_ending(struct rank *rank)
{
    if (rank->number == verdict.rank && rank->job->number == verdict.job) return;
    if (process_is_ending(rank->pid))
        rank->suspect_until = clock_now() + OWN_END_PATIENCE;
    else if (process_has_ending_descendant(rank->pid) || has_lost_its_program(rank))
        rank->suspect_until = clock_now() + SCRIPT_PATIENCE;
}

static void blame(const struct rank *rank, enum failure failure, int status, char *message)
{
    bool is_first = !verdict.is_reached;

    if (!is_first && !(rank && rank->suspect_until && failure > verdict.failure)) {
        free(message);
        return;
    }
    free(verdict.message);
    verdict =
        (struct verdict){true, false, failure, status, message, rank ? rank->number : -1, rank ? rank->job->number : 0};
    if (!is_first || failure == WAS_KILLED) return;
    for (struct rank *other = NULL; (other = jobs_next_running(other));) suspect_if_ending(other);
}

void verdict_outlive(void)
{
    verdict.is_outlived = true;
}

/* What ends the job takes the place of a death that it had outlived, and mentions that. */
static char *supersede(char *message)
{
    if (!verdict.is_outlived) return message;

    char *both = message ? memory_format("%s\nThe job had gone on without rank %d: %.*s.", message, verdict.rank,
                                         (int)strcspn(verdict.message, "\n"), verdict.message)
                         : NULL;
    verdict.is_reached = verdict.is_outlived = false;
    free(message);
    return both;
}

void verdict_blame_job(int status, char *message)
{
    blame(NULL, WAS_KILLED, status, supersede(message));
}

void verdict_blame_rank(const struct rank *rank, int status, char *message)
{
    blame(rank, COMPLAINED, status, supersede(message));
}

static char *tell_of_signal(const char *before, int number, const char *after)
{
    const char *name = sigabbrev_np(number);

    return name ? memory_format("%s SIG%s (%s)%s", before, name, strsignal(number), after)
                : memory_format("%s signal %d%s", before, number, after);
}

/* A script passes on the signal that killed its program as a status. A program that meets an error may call abort. */
static enum failure failure_of(int how)
{
    int number = WIFSIGNALED(how) ? WTERMSIG(how) : WEXITSTATUS(how) - EXIT_SIGNAL_BASE;

    return number > 0 && number < SIGRTMIN && number != SIGABRT && number != SIGPIPE ? WAS_KILLED : GAVE_UP;
}

void verdict_blame_ending(const struct rank *rank, int how)
{
    if (WIFSIGNALED(how)) {
        const char *hint = WTERMSIG(how) == SIGKILL ? "\nIf nobody sent it, the host may have run out of memory." : "";
        blame(rank, failure_of(how), EXIT_SIGNAL_BASE + WTERMSIG(how),
              tell_of_signal("killed by", WTERMSIG(how), hint));
    } else {
        blame(rank, failure_of(how), MAX(WEXITSTATUS(how), EXIT_FAILURE),
              memory_format("exited with status %d%s", WEXITSTATUS(how),
                            rank->stage == INSIDE_MPI ? " without calling MPI_Finalize" : ""));
    }
}

void verdict_blame_signal(int signal_number)
{
    verdict_blame_job(EXIT_SIGNAL_BASE + signal_number, tell_of_signal("the job was ended by", signal_number, ""));
}

void verdict_blame_output(int reason)
{
    verdict.is_reached &= verdict.status != EXIT_SIGNAL_BASE + SIGPIPE; /* which was only the consequence */
    verdict_blame_job(EXIT_FAILURE, memory_format("cannot write the job's output: %s%s", strerror(reason),
                                                  reason == EFBIG ? "\nRaise `ulimit -f`." : ""));
}

bool verdict_is_reached(void)
{
    return verdict.is_reached;
}

int64_t verdict_pending_until(void)
{
    int64_t latest = 0;

    if (!verdict.is_reached || verdict.failure == WAS_KILLED) return 0;
    for (struct rank *rank = NULL; (rank = jobs_next_running(rank));) latest = MAX(latest, rank->suspect_until);
    return latest;
}

int verdict_pronounce(void)
{
    char host[HOST_NAME_MAX + 1] = "", place[sizeof host + 32];

    if (!verdict.message) return verdict.status;
    if (verdict.rank >= 0) {
        gethostname(host, sizeof host - 1);
        snprintf(place, sizeof place, verdict.job ? "%s, in spawned job %d" : "%s", host, verdict.job);
        log_identify(verdict.rank, place);
    }
    output_end_error_line();
    log_message("%s", verdict.message);
    return verdict.status;
}
