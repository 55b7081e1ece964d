/* weft-backtrace: runs a rank's errand. See diagnose/program/errand.h. */
#include "base/compiler.h"
#include "base/log.h"
#include "base/text.h"
#include "diagnose/program/errand.h"
#include "diagnose/program/libdw.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static struct errand errand;

static void describe(void)
{
    FILE *text = fmemopen(errand.text, sizeof errand.text - 1, "w");

    if (!text) return;
    backtrace_print(text, &errand.backtrace, BACKTRACE_DEPTH);
    fclose(text);
    errand.outcome = ERRAND_DONE;
}

static int take_frame(Dwfl_Frame *frame, void *unused)
{
    Dwarf_Addr pc;
    bool is_interrupted;

    if (!libdw.dwfl_frame_pc(frame, &pc, &is_interrupted)) return DWARF_CB_ABORT;
    errand.frames[errand.frame_count++] = (struct frame){.pc = pc - !is_interrupted};
    return errand.frame_count < (int)COUNT_OF(errand.frames) ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* libdw would stop the thread with a signal. This way it gets none, and a system call that it is in goes on. */
static void sample(void)
{
    Dwfl *process = libdw_enter() ? libdw_new_session() : NULL;
    int how;

    if (!process) return;
    if (ptrace(PTRACE_SEIZE, errand.thread, NULL, NULL)) {
        if (errno == EPERM) errand.outcome = ERRAND_FORBIDDEN;
        return;
    }
    bool is_ready = !libdw.dwfl_linux_proc_report(process, errand.process) &&
                    !libdw.dwfl_report_end(process, NULL, NULL) &&
                    !libdw.dwfl_linux_proc_attach(process, errand.process, true);
    if (!is_ready || ptrace(PTRACE_INTERRUPT, errand.thread, NULL, NULL)) return;

    /* A signal that has stopped the thread first is passed on as this process lets go. */
    if (waitpid(errand.thread, &how, __WALL) < 0 || !WIFSTOPPED(how)) return;
    signal(SIGALRM, how >> 16 ? SIG_DFL : SIG_IGN);
    libdw.dwfl_getthread_frames(process, errand.thread, take_frame, NULL);
    ptrace(PTRACE_DETACH, errand.thread, NULL, (void *)(intptr_t)(how >> 16 ? 0 : WSTOPSIG(how)));
    errand.outcome = ERRAND_DONE;
}

static void limit_time(int milliseconds)
{
    sigset_t all_but_alarm;

    sigfillset(&all_but_alarm);
    sigdelset(&all_but_alarm, SIGALRM);
    sigprocmask(SIG_SETMASK, &all_but_alarm, NULL);
    signal(SIGALRM, SIG_DFL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {milliseconds / 1000, milliseconds % 1000 * 1000L}}, NULL);
}

int main(int argc, char **argv)
{
    int file;

    if (argc != 2 || !text_parse_number(argv[1], &file) || pread(file, &errand, sizeof errand, 0) != sizeof errand) {
        log_message(ERRAND_PROGRAM " is a part of the library, which starts it itself");
        return 2;
    }
    limit_time(errand.milliseconds);
    if (errand.kind == ERRAND_DESCRIBE)
        describe();
    else
        sample();
    _exit(pwrite(file, &errand, sizeof errand, 0) != sizeof errand);
}
