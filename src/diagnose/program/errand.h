/* Work that a rank leaves to another process, weft-backtrace, which lies beside the library: after a crash its own heap
 * may be in ruins, and a thread cannot stop another to look at its stack. */
#pragma once

#include "diagnose/program/backtrace.h"
#include "diagnose/program/frames.h"

#include <sys/types.h>

#define ERRAND_PROGRAM "weft-backtrace"

/* It travels in a file, whose descriptor is the program's one argument. */
struct errand {
    enum { ERRAND_DESCRIBE, ERRAND_SAMPLE } kind;
    int milliseconds; /* that it may take */
    enum { ERRAND_FAILED, ERRAND_FORBIDDEN, ERRAND_DONE } outcome;

    /* Describing prints a backtrace. */
    struct backtrace backtrace;
    char text[7000];

    /* Sampling finds the pc of each of a thread's frames. */
    pid_t process, thread;
    int frame_count;
    struct frame frames[BACKTRACE_DEPTH + 1];
};

/* Finds the program. */
void errands_open(void);

/* Says whether it is done. A signal handler may call it. */
bool errand_run(struct errand *errand);
