/* Walking the calling thread's stack. It allocates nothing, and a signal handler may do it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct frame {
    uintptr_t pc;      /* inside the call that the function is making, or where a signal interrupted it */
    uintptr_t sp, cfa; /* the frame lies between these. gcc's DW_OP_fbreg counts from `cfa`, */
    uintptr_t fp;      /* and clang's from `sp` or from the frame-pointer register */
    bool is_interrupted;
};

/* Gives the innermost frames, beginning with that of the caller, and returns their number. */
int frames_walk(struct frame *frames, int capacity);
