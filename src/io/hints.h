/* The hints that files understand. They have no pointers, and can be sent as bytes. */
#pragma once

#include "object/info.h"

enum buffering { BUFFERING_AUTOMATIC, BUFFERING_ALWAYS, BUFFERING_NEVER };

struct file_hints {
    enum buffering buffering;
    int buffer_size;
    int aggregators; /* 0 leaves their number to the library */
    int permissions;
    bool sieving;
};

struct file_hints hints_default(void);

/* Takes the hints that `info` sets. One with a value that makes no sense is ignored, as MPI wants. */
void hints_read(struct file_hints *hints, const struct info *info);
void hints_write(const struct file_hints *hints, struct info *info);
