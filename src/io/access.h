/* Reads and writes in all their forms. */
#pragma once

#include "io/transfer.h"

/* Where an access begins. */
enum place { AT_OFFSET, AT_POINTER, AT_SHARED_POINTER };

struct access_form {
    enum direction direction;
    enum place place;
    bool collective; /* at the shared pointer, this means in rank order */
};

/* `offset` is in etypes, and counts only AT_OFFSET. The pointers move by what is asked for, whatever the file holds.
 * `err` is from the check of the arguments: a collective access passes it on to the other ranks. */
int access_run(struct file *file, struct access_form form, MPI_Offset offset, const struct buffer *data, int err,
               MPI_Count *bytes);

/* Waits for other ranks only in the ordered form. When it returns an error there is no request. */
int access_start(struct file *file, struct access_form form, MPI_Offset offset, const struct buffer *data, int err,
                 struct request **request);

/* Waits for a started one, frees its request, and gives the bytes of memory that it read or wrote. */
int access_finish(struct request *request, MPI_Count *bytes);
