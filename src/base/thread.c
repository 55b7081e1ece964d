#include "base/thread.h"

#include <signal.h>
#include <stdio.h>

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *))
{
    sigset_t all, before;
    char marked[16];

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    snprintf(marked, sizeof marked, "%.10s" THREAD_MARK, name);
    if (!error) pthread_setname_np(*thread, marked);
    return error;
}
