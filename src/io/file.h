/* Open files, and the calls that change their state. A collective one fails on every rank or on none. */
#pragma once

#include "io/aggregators.h"
#include "io/hints.h"
#include "io/shared_pointer.h"
#include "io/storage.h"
#include "io/view.h"

struct file {
    struct holder holder;
    struct comm *comm; /* its own */
    struct storage storage;
    int amode;
    bool atomic;
    struct file_hints hints; /* rank 0's, on every rank */
    struct aggregators aggregators;
    void *workspace;
    size_t workspace_size;

    struct view view;
    bool fine_views;    /* some rank's view has runs that are worth sieving */
    MPI_Offset pointer; /* in etypes, as the shared one is */
    struct shared_pointer shared;

    int accesses_waiting;    /* for other ranks */
    struct list collectives; /* the collective ones among them, in order, of which only the first is running */
    struct request *split;   /* the split collective that has begun, */
    const struct access_form *split_form; /* and which call may end it */
};

static inline bool file_is_writable(const struct file *file)
{
    return !(file->amode & MPI_MODE_RDONLY);
}

/* The collective calls. Those that take `err`, from the check of this rank's arguments, pass it on to the others. */
int file_open(struct comm *comm, const char *name, int amode, const struct info *info, int err, struct file **opened);
int file_close(struct file *file); /* the caller then releases it */
int file_sync(struct file *file);
int file_resize(struct file *file, MPI_Offset size, int (*resize)(const struct storage *, MPI_Offset), int err);
int file_set_atomicity(struct file *file, bool atomic);
int file_set_hints(struct file *file, const struct info *info, int err);
int file_seek_shared(struct file *file, MPI_Offset offset, int whence, int err);

/* Takes over `view`, even when it fails. Its displacement may be MPI_DISPLACEMENT_CURRENT. */
int file_set_view(struct file *file, struct view *view, const struct info *info, int err);

/* Moves the shared pointer past every rank's `etypes`, and gives this rank's place among them, in rank order. */
int file_claim_in_order(struct file *file, MPI_Offset etypes, MPI_Offset *offset);

/* Precedes every collective on the file's communicator. Accesses start collectives of their own from the progress loop,
 * and all must come in the same order on every rank. */
void file_finish_accesses(struct file *file);

/* The local calls. */
int file_seek(struct file *file, MPI_Offset offset, int whence);
struct info *file_describe(const struct file *file);

/* An aggregator's memory. The file keeps it, since fresh pages would cost more than a small access does. */
void *file_workspace(struct file *file, size_t bytes);

/* The maximum of the ranks' verdicts tells all of them of an error on any. */
int64_t file_verdict(const struct file *file, int err);
int file_judge(const struct file *file, int err, int64_t highest_verdict);
