/* From a place in a program or library to its function and source line. */
#pragma once

#include <stdint.h>

/* An address of code, in a form that means the same to another process. */
struct place {
    uint64_t offset;
    char module[256];
};

struct source {
    char function[96], file[96]; /* each is empty where it is not known; the file is without its folder */
    int line;
};

enum { DEEPEST_INLINING = 8 };

/* Gives the place's own source, and then the calls through which that was inlined. Their number is at least 1. */
int place_find_sources(const struct place *place, struct source sources[DEEPEST_INLINING]);

/* " at heat.c:42", or without debug information " in main" or nothing. The caller frees it. */
char *place_describe(const struct place *place);
