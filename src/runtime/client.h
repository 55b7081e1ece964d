/* This process as a client of its launcher, shared by the files of this room. */
#pragma once

#include "runtime/protocol.h"

#include <pmix.h>
#include <stdbool.h>

struct client {
    bool launched;      /* without a launcher, PMIx is not even initialised */
    bool under_mpiexec; /* Weft's own, with its embedded server */
    pmix_proc_t self;
    _Atomic bool another_has_spoken; /* of why the job ends */
};

extern struct client client;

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
