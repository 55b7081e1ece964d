/* What the launcher offers beyond one job: starting more processes, a name service, and named sets of processes.
 * The runtime must be open. These calls block on the launcher, and keep the lock meanwhile. */
#pragma once

#include "base/words.h"

struct spawn_command {
    const char *program;
    char *const *arguments; /* without the program, and ending with NULL; NULL for none */
    int count;

    /* The standard's info keys wdir, path, host, mpi_initial_errhandler and mpi_memory_alloc_kinds. Each may be NULL.
     */
    const char *directory, *path, *host, *initial_errhandler, *memory_kinds;
};

/* Starts one new job, whose ranks run the commands in order. They get this process's directory and its WEFT_ and FI_
 * variables. It returns once they are started, or with MPI_ERR_SPAWN. */
int runtime_spawn(const struct spawn_command *commands, int count, const char *inheritance);

/* Whether parents and children are sure to run on this host. */
bool runtime_spawns_on_this_host(void);

/* The text that this job's parent gave to runtime_spawn, or NULL in a job that was not spawned. */
const char *runtime_inheritance(void);

/* The names reach all jobs of one launcher. Failures are MPI_ERR_SERVICE, and in a look-up MPI_ERR_NAME. */
int runtime_name_publish(const char *service, const char *port);
int runtime_name_unpublish(const char *service);
int runtime_name_lookup(const char *service, char **port); /* the caller frees it */

/* Adds the names of the process sets that the launcher defines, as by `mpiexec --pset`. */
void runtime_list_process_sets(struct words *names);

/* This job's ranks in one of those sets, in rising order. The caller frees them. */
int runtime_process_set(const char *name, int **ranks, int *count);
