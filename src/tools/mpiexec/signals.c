#include "tools/mpiexec/signals.h"

#include "base/compiler.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>
#include <unistd.h>

int signals_catch(void)
{
    static const int wanted[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT};
    sigset_t caught, blocked;

    sigemptyset(&caught);
    signal(SIGCHLD, SIG_DFL);
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        struct sigaction action;
        sigaction(wanted[i], NULL, &action);

        bool stays_ignored = (wanted[i] == SIGHUP || wanted[i] == SIGTSTP) && action.sa_handler == SIG_IGN; /* nohup */
        if (!stays_ignored) sigaddset(&caught, wanted[i]);
    }
    blocked = caught;
    sigaddset(&blocked, SIGPIPE); /* a write then fails with a reason */
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    return signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
}

void signals_release(void)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

void signals_suspend_self(void)
{
    sigset_t pending;

    sigpending(&pending);
    if (!sigismember(&pending, SIGCONT)) raise(SIGSTOP);
}

void signals_stop_catching(int signals)
{
    sigset_t released;

    sigfillset(&released);
    sigdelset(&released, SIGPIPE);
    sigdelset(&released, SIGXFSZ);
    while (read(signals, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo)) > 0) continue;
    sigprocmask(SIG_UNBLOCK, &released, NULL);
}
