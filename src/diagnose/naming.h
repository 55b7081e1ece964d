/* Words for ranks and communicators, in reports and findings. */
#pragma once

#include "object/comm.h"

#include <stdio.h>

enum { COMM_NAME_SIZE = 64 };

/* Its name, or a description. For the private communicator of a window or a file, that of its owner. */
void name_comm(const struct comm *comm, char name[COMM_NAME_SIZE]);

/* Prints "rank 3" or "ranks 0-3, 7" for the members among `size` ranks. A long list is cut short, and counted. */
void print_ranks(FILE *text, const bool *members, int size);

/* "" or "s". */
static inline const char *plural(long long count)
{
    return count == 1 ? "" : "s";
}

/* Copies as much as fits into an array; and ends an array that came from the wire. */
#define COPY_TEXT(array, text) snprintf(array, sizeof(array), "%.*s", (int)sizeof(array) - 1, text)
#define END_TEXT(array) ((array)[sizeof(array) - 1] = 0)
