/* Which of the program's objects an address lies in, as far as the stack, the symbols, debug information and the
 * allocator tell. */
#pragma once

#include "diagnose/program/libdw.h"

enum { FRAMES_SEARCHED = 64 };

/* The calling thread's stack. Between homes_open and homes_close the thread has libdw, if there is one. */
struct homes {
    struct frame frames[FRAMES_SEARCHED];
    int count;
    const struct frame *caller; /* the one that has called MPI, or NULL */
    bool has_libdw;
};

void homes_open(struct homes *homes, const void *site);
void homes_close(struct homes *homes);

struct home {
    enum { HOME_UNKNOWN, HOME_UNMAPPED, HOME_FREED, HOME_BLOCK, HOME_FRAME, HOME_VARIABLE } kind;
    uintptr_t start, end; /* of the last three kinds */
    const char *name;     /* of a variable */
    bool is_doubtful;     /* an unnamed constant of optimised code may be using the variable's memory */
    bool has_type;
    Dwarf_Die type;
};

struct home home_of(const struct homes *homes, uintptr_t address);

bool address_is_mapped(uintptr_t address);
