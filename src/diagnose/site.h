/* Where in the program an MPI call was made. It is found from the stack, so it costs nothing until it is wanted. */
#pragma once

#include <stdint.h>

/* The address in the program's code from which this thread entered the library, or NULL. */
const void *site_of_caller(void);

/* The name of the call that this thread is in, or NULL. */
const char *site_call_name(void);

/* A site, in a form that means the same to another process. */
struct place {
    uint64_t offset;
    char module[256];
};

struct place place_of(const void *site);

/* " at heat.c:42", or without debug information " in main" or nothing. It runs addr2line. The caller frees it. */
char *place_describe(const struct place *place);

/* A call's name followed by that description of its site. The caller frees it. */
char *site_describe(const char *call, const void *site);
