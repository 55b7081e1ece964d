/* The POSIX file behind an MPI file. Failures have their MPI error class, and name the file. */
#pragma once

#include <mpi.h>
#include <stdbool.h>

struct storage {
    int descriptor; /* -1 when it is not open */
    bool readable;
    bool locked; /* this process holds a lock on a range of it */
    char *name;  /* as the user gave it */
    char *path;  /* which still leads to it after a change of directory */
};

enum lock_kind { LOCK_FOR_READING, LOCK_FOR_WRITING };

/* Does not open it. */
void storage_init(struct storage *storage, const char *name);
void storage_clear(struct storage *storage);

int storage_open(struct storage *storage, int amode, int permissions);
int storage_close(struct storage *storage);
int storage_delete(const struct storage *storage);
int storage_sync(struct storage *storage);

int storage_size(const struct storage *storage, MPI_Offset *size);
int storage_resize(const struct storage *storage, MPI_Offset size);
int storage_reserve(const struct storage *storage, MPI_Offset size);

/* Reads fewer than `bytes` only at the end of the file. */
int storage_read(const struct storage *storage, MPI_Offset offset, void *data, MPI_Count bytes, MPI_Count *got);

/* Writes everything, or fails. */
int storage_write(const struct storage *storage, MPI_Offset offset, const void *data, MPI_Count bytes);

/* Waits for a lock on the bytes from `start` up to `end`. False, with errno set, where the file system has no locks.
 * Such a lock does not exclude other threads, so the library's lock is kept until storage_unlock. */
bool storage_lock(struct storage *storage, MPI_Offset start, MPI_Offset end, enum lock_kind kind);
void storage_unlock(struct storage *storage);
