/* The embedded PMIx server. It has a thread of its own, and hands what needs the jobs to the main one as requests. */
#pragma once

#include "tools/mpiexec/jobs.h"

#include <pmix_server.h>

enum request_kind { REQUEST_ENTER, REQUEST_MEET, REQUEST_LEAVE, REQUEST_REMOVE, REQUEST_ABORT, REQUEST_SPAWN };

struct server_request {
    struct list link;
    enum request_kind kind;
    pmix_proc_t sender;

    int status; /* of an abort */
    char *text; /* the reason for an abort, or the file to remove */

    const pmix_app_t *apps; /* of a spawn, which the main thread must answer */
    int app_count;
    pmix_spawn_cbfunc_t answer;
    void *answer_argument;
};

/* Returns a file descriptor that becomes readable when requests arrive. */
int server_start(void);

/* Halts the server for good. It has made no files, but for tools. */
void server_stop(void);

/* The oldest request, or NULL. The caller frees it. */
struct server_request *server_take_request(void);

int server_register(const struct local_job *job, bool oversubscribed);
void server_forget(const struct local_job *job);

/* Adds the variables by which a rank finds the server. */
void server_add_contact(const struct rank *rank, struct words *environment);

/* Sends an event to all ranks. `affected` may be NULL. */
void server_announce(pmix_status_t event, const struct rank *affected);
