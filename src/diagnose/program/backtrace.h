/* The calls on a thread's stack, in a form that means the same to another process. */
#pragma once

#include "diagnose/program/source.h"

#include <stdbool.h>
#include <stdio.h>

enum { BACKTRACE_DEPTH = 48 };

/* The innermost frame comes first. It starts zeroed. */
struct backtrace {
    int depth;
    int is_cut; /* its outermost frames are missing */
    uint64_t offsets[BACKTRACE_DEPTH];
    uint16_t modules[BACKTRACE_DEPTH]; /* where their paths begin; the one at 0 is empty */
    char paths[1024];
};

/* ---- A signal handler may call these ---- */

void backtrace_add(struct backtrace *backtrace, const char *module, uint64_t offset);

/* Takes off the frames by which the C library starts a program or a thread. */
void backtrace_trim(struct backtrace *backtrace);

static inline const char *backtrace_module(const struct backtrace *backtrace, int index)
{
    return backtrace->paths + backtrace->modules[index];
}

/* Of the frames from `first` outwards. */
uint64_t backtrace_hash(const struct backtrace *backtrace, int first);

bool module_is_wefts(const char *path);
bool module_is_libc(const char *path);

/* ---- The rest ---- */

/* Makes one that came from the wire safe to use, and says whether it is. */
bool backtrace_check(struct backtrace *backtrace);

/* What to call a frame, such as "relax at heat.c:42", and then the calls through which it was inlined. */
struct frame_names {
    int count;
    bool has_line;
    char names[DEEPEST_INLINING][224];
};

void backtrace_name_frame(const struct backtrace *backtrace, int index, struct frame_names *names);

/* Prints lines, each after a line feed, for at most `most` frames. */
void backtrace_print(FILE *text, const struct backtrace *backtrace, int most);
