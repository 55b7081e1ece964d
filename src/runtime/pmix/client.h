/* This process as a client of a PMIx server, shared by the files of this folder. */
#pragma once

#include "base/words.h"
#include "runtime/launcher.h"
#include "runtime/protocol.h"

#include <pmix.h>
#include <stdbool.h>

struct client {
    bool launched;         /* through PMIx, which otherwise is not even initialised */
    bool under_mpiexec;    /* Weft's own, with its embedded server */
    bool has_own_launcher; /* an mpiexec that this process started in order to spawn */
    _Atomic bool is_leaving;
    pmix_proc_t self;
    _Atomic int64_t another_spoke_at; /* of why the job fails */
};

extern struct client client;

/* Connects to the PMIx server that the environment names. The variables of `contact` count as part of it. */
int client_connect(struct words *contact);

/* `rank` of this job, which may be PMIX_RANK_WILDCARD. */
pmix_proc_t client_name_of(pmix_rank_t rank);

/* What the launcher said at start-up about a rank, the whole job or a host, or NULL. Free it with client_release. */
pmix_value_t *client_get(pmix_rank_t rank, const char *key);
pmix_value_t *client_get_of_host(const char *host, const char *key);
void client_release(pmix_value_t *value);

pmix_status_t client_control_job(const pmix_info_t *directive);

void client_tell_mpiexec(enum presence presence);

/* Finds the ranks' hosts, and fills in what `job` says about them. */
int client_find_hosts(void);

/* As in `struct launcher`. */
char *client_host_of(int rank);
void client_offer(const char *key, const void *value, size_t size);
int client_publish(void);
int client_fetch(int rank, const char *key, void *value, size_t size, int64_t patience);
int client_fence(bool (*meanwhile)(void *), void *argument);

/* Listens for the launcher's events. */
void events_open(void);

/* Keep LeakSanitizer from reporting what is allocated between the two, and on PMIx's thread from then on. */
void leaks_excuse_start(void);
void leaks_excuse_thread(void);

/* Gives a launcher to a process that has none. */
int own_launcher_start(void);

/* Tells it that this process is ending, and returns its status once the spawned jobs have ended too. */
int own_launcher_wait(void);

/* Gives a new launcher the names that this process has published. */
int names_hand_over(void);
