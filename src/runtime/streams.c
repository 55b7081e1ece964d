#include "runtime/streams.h"

#include "base/clock.h"
#include "base/compiler.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { FLUSH_SECONDS = 3 };

/* A stream that has been used takes a new mode fully only together with a new buffer. */
void streams_pass_on_lines(void)
{
    static char buffer[BUFSIZ];

    if (__fbufsize(stdout) == 1 || __flbf(stdout)) return;
    fflush(stdout);
    setvbuf(stdout, buffer, _IOLBF, sizeof buffer);
}

static void *flush_c(void *unused)
{
    fflush(stdout);
    fflush(NULL);
    return NULL;
}

/* flang links its runtime into the program, which exports this because it is named here. Zeros are a default handler.
 */
extern void
flang_flush_all(void *handler) __asm__("_ZN7Fortran7runtime2io16ExternalFileUnit8FlushAllERNS1_14IoErrorHandlerE")
    __attribute__((weak));

static void *flush_fortran(void *unused)
{
    void *library = dlopen("libgfortran.so.5", RTLD_LAZY | RTLD_NOLOAD);
    void (*flush_unit)(const int *) = library ? (void (*)(const int *))dlsym(library, "_gfortran_flush_i4") : NULL;

    if (flush_unit) flush_unit(NULL); /* all of them */
    if (flang_flush_all) flang_flush_all((void *[32]){NULL});
    return NULL;
}

/* Either may wait for ever: for a thread that reads a stream, or for the Fortran statement that has called MPI. */
void streams_flush(void)
{
    static void *(*const flushers[])(void *) = {flush_c, flush_fortran};
    pthread_t threads[COUNT_OF(flushers)];
    struct timespec deadline;
    int started = 0;

    for (size_t i = 0; i < COUNT_OF(flushers); i++)
        if (pthread_create(&threads[started], NULL, flushers[i], NULL))
            flushers[i](NULL);
        else
            started++;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += FLUSH_SECONDS;
    while (started--) pthread_timedjoin_np(threads[started], NULL, &deadline);
}

static bool has_unread(int stream)
{
    struct stat file;
    int bytes;

    return !fstat(stream, &file) && S_ISFIFO(file.st_mode) && !ioctl(stream, FIONREAD, &bytes) && bytes;
}

void streams_await_reader(void)
{
    int64_t deadline = clock_now() + FLUSH_SECONDS * SECOND;

    while ((has_unread(STDOUT_FILENO) || has_unread(STDERR_FILENO)) && clock_now() < deadline) usleep(1000);
}
