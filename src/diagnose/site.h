/* Where in the program an MPI call was made. It is found from the stack, so it costs nothing until it is wanted. */
#pragma once

#include "diagnose/program/backtrace.h"
#include "diagnose/program/frames.h"

/* The address in the program's code from which this thread entered the library, or NULL. */
const void *site_of_caller(void);

/* The name of the call that this thread is in, or NULL. */
const char *site_call_name(void);

struct place place_of(const void *site);

/* A call's name followed by what place_describe says of its site. The caller frees it. */
char *site_describe(const char *call, const void *site);

/* A message followed by lines that show the program's way to this thread's call. The caller frees it. */
char *site_add_callers(const char *message);

/* Adds frames of this process to a backtrace, and trims it. A signal handler may call it. */
void site_trace(struct backtrace *backtrace, const struct frame *frames, int count);
