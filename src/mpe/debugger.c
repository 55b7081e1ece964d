/* Attaching a debugger to a rank. The debugger is the child, since a rank's threads and fabric do not survive a fork.
 */
#include "base/log.h"
#include "base/words.h"

#include <fcntl.h>
#include <mpe.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A rank without input would lose its debugger at once, so gdb first says where the rank is. */
#define GDB "gdb", "-q", "-ex", "backtrace"

enum { DISPLAY_SIZE = 512, POLL_MICROSECONDS = 10000 };

static struct words chosen; /* a command that lacks only the pid */

/* ---- Attaching. It may happen in a signal handler, so it allocates nothing. ---- */

static bool is_traced(void)
{
    char status[1024] = "";
    int descriptor = open("/proc/self/status", O_RDONLY | O_CLOEXEC);

    if (descriptor < 0) return false;
    (void)!read(descriptor, status, sizeof status - 1);
    close(descriptor);
    return strstr(status, "\nTracerPid:") && !strstr(status, "\nTracerPid:\t0\n");
}

static void attach(char *const *start, int count)
{
    char pid[16], *command[count + 2];
    pid_t debugger;

    snprintf(pid, sizeof pid, "%d", getpid());
    memcpy(command, start, count * sizeof *command);
    command[count] = pid;
    command[count + 1] = NULL;
    log_message("starting %s for process %s", *command, pid);
    prctl(PR_SET_PTRACER, getpid()); /* under Yama, this lets its descendants attach */

    int error = posix_spawnp(&debugger, *command, NULL, NULL, command, environ);
    if (error)
        log_message("cannot start %s: %s\nInstall it, or name another debugger in MPE_Errors_call_debugger.", *command,
                    strerror(error));
    while (!error && !is_traced() && !waitpid(debugger, NULL, WNOHANG)) usleep(POLL_MICROSECONDS);
}

void MPE_Start_debugger(void)
{
    static char *const unchosen[] = {GDB, "-p"};

    if (is_traced())
        raise(SIGTRAP); /* there can be only one debugger, and this stops the rank in it */
    else if (chosen.count)
        attach(chosen.items, chosen.count);
    else
        attach(unchosen, COUNT_OF(unchosen));
}

static void take_signal(int signal)
{
    log_message("caught SIG%s (%s)", sigabbrev_np(signal), sigdescr_np(signal));
    MPE_Start_debugger();
}

void MPE_Signals_call_debugger(void)
{
    static const int signals[] = {SIGQUIT, SIGILL, SIGFPE, SIGBUS, SIGSEGV, SIGSYS};
    struct sigaction action = {.sa_handler = take_signal, .sa_flags = SA_RESETHAND | SA_NODEFER | SA_RESTART};

    for (size_t i = 0; i < COUNT_OF(signals); i++) sigaction(signals[i], &action, NULL);
}

/* ---- Errors ---- */

void MPE_Errors_to_dbx(MPI_Comm *comm, int *code, ...)
{
    char text[MPI_MAX_ERROR_STRING] = "";

    PMPI_Error_string(*code, text, &(int){0});
    log_message("%s", text);
    MPE_Start_debugger();
}

static void choose(const char *program, const char *const *command)
{
    MPI_Errhandler handler;

    if (!program) {
        log_message("MPE cannot call a debugger without the program's name\nPass argv[0] as pgm.");
        return;
    }
    words_free(&chosen);
    words_add_all(&chosen, (char *const *)command);
    if (PMPI_Comm_create_errhandler(MPE_Errors_to_dbx, &handler)) return;
    PMPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    PMPI_Errhandler_free(&handler);
}

void MPE_Errors_call_debugger(const char *pgm, const char *dbg, char **args)
{
    if (args && *args)
        choose(pgm, (const char *const *)args);
    else if (dbg)
        choose(pgm, (const char *[]){dbg, pgm, NULL});
    else
        choose(pgm, (const char *[]){GDB, pgm, NULL});
}

/* ---- In a window ---- */

/* A display without a host would mean another one on each node. */
static void find_display(char display[DISPLAY_SIZE])
{
    const char *setting = getenv("DISPLAY");
    char host[DISPLAY_SIZE - sizeof ":0"];

    if (setting && *setting && *setting != ':') {
        snprintf(display, DISPLAY_SIZE, "%s", setting);
        return;
    }
    MPE_GetHostName(host, sizeof host);
    snprintf(display, DISPLAY_SIZE, "%s:0", host);
}

void MPE_Errors_call_xdbx(const char *pgm, const char *display)
{
    char own[DISPLAY_SIZE], title[32];
    int rank = 0;

    if (!display) find_display(own);
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(title, sizeof title, "rank %d", rank);
    choose(pgm, (const char *[]){"xterm", "-display", display ? display : own, "-T", title, "-e", GDB, pgm, NULL});
}

void MPE_Errors_call_gdb_in_xterm(const char *pgm, const char *display)
{
    char common[DISPLAY_SIZE] = "";
    int rank = 0;

    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (!display && rank == 0) find_display(common);
    if (!display) PMPI_Bcast(common, sizeof common, MPI_CHAR, 0, MPI_COMM_WORLD);
    MPE_Errors_call_xdbx(pgm, display ? display : common);
}

void MPE_Errors_call_dbx_in_xterm(const char *pgm, const char *display)
{
    MPE_Errors_call_gdb_in_xterm(pgm, display);
}
