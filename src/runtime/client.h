/* This process as a client of its launcher, shared by the files of this room. */
#pragma once

#include "base/words.h"
#include "runtime/protocol.h"

#include <pmix.h>
#include <stdbool.h>

struct client {
    bool launched;         /* without a launcher, PMIx is not even initialised */
    bool under_mpiexec;    /* Weft's own, with its embedded server */
    bool has_own_launcher; /* an mpiexec that this process started in order to spawn */
    bool is_helper;        /* a rank has started this process, whose environment describes that rank */
    _Atomic bool is_leaving;
    pmix_proc_t self;
    _Atomic bool another_has_spoken; /* of why the job ends */
};

extern struct client client;

/* Connects to the PMIx server that the environment names. The variables of `contact` count as part of it. */
int client_connect(struct words *contact);

/* One of the variables by which mpiexec describes the job, or NULL. */
const char *client_variable(const char *name);

/* `rank` of this job, which may be PMIX_RANK_WILDCARD. */
pmix_proc_t client_name_of(pmix_rank_t rank);

/* What the launcher said at start-up about a rank, the whole job or a host, or NULL. Free it with client_release. */
pmix_value_t *client_get(pmix_rank_t rank, const char *key);
pmix_value_t *client_get_of_host(const char *host, const char *key);
void client_release(pmix_value_t *value);

void client_control_job(const pmix_info_t *directive);

/* Says whether this rank is inside MPI, where others depend on it. */
void client_tell_mpiexec(bool inside);

/* Finds the ranks' hosts, and fills in what `job` says about them. */
int nodes_open(void);

/* Listens for the launcher's events. */
void events_open(void);

/* Takes the place of the rank that the environment describes, until this process ends or becomes another program.
 * Returns false if another process holds it. */
bool seat_take(void);

/* Gives a launcher to a process that has none. */
int own_launcher_start(void);

/* Tells it that this process is ending, and returns its status once the spawned jobs have ended too. */
int own_launcher_wait(void);

/* Gives a new launcher the names that this process has published. */
int names_hand_over(void);
