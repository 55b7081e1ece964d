/* The jobs that this mpiexec runs: the one on its command line, and those that ranks spawn. */
#pragma once

#include "base/list.h"
#include "tools/mpiexec/plan.h"

#include <pmix_common.h>
#include <sys/types.h>

enum stage { BEFORE_MPI, INSIDE_MPI, AFTER_MPI };

struct rank {
    struct local_job *job;
    int number, app_number;
    pid_t pid;              /* 0 unless it is a running child */
    int64_t suspect_until;  /* 0 unless it was ending when another was blamed */
    struct words leftovers; /* files to remove after it */
    enum stage stage;
    bool has_met;           /* the others, in MPI_Init */
    _Atomic bool has_ended; /* for the server's thread, which looks only at the first job */
};

struct local_job {
    struct list link;
    pmix_nspace_t name;
    int number;         /* 0 for the first job */
    struct words files; /* of the first job's programs */
    struct rank *ranks;
    int size, running;
    bool has_used_mpi;
    bool is_meeting;       /* a rank or a parent has begun to wait for all its ranks to call MPI_Init */
    struct rank *absentee; /* the first that ended without doing so */
};

extern int running_ranks;

/* Starts a job. On failure, those of its ranks that did start are killed. */
int jobs_start(const struct program *programs, int count, struct local_job **started);

/* Makes a job of one process that is running already, and inside MPI. */
int jobs_adopt(struct local_job **adopted);

/* Frees a spawned job once all its ranks have ended. */
void jobs_forget_if_gone(struct local_job *job);

struct local_job *jobs_first(void);

/* Goes through the ranks of all jobs that are running children, from NULL to NULL. */
struct rank *jobs_next_running(struct rank *rank);

pmix_proc_t jobs_name_of(const struct rank *rank);
struct rank *jobs_find_process(pid_t pid);
struct rank *jobs_find_name(const pmix_proc_t *name);

/* Takes note that a rank's process has ended. */
void jobs_bury(struct rank *rank);

void jobs_signal(int signal_number);

/* Kills and reaps the ranks, and all that they started. */
void jobs_kill(void);
