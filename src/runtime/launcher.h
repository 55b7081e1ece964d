/* The ways in which a process may have been started, and what they share. Only this room includes it. */
#pragma once

#include "runtime/runtime.h"

/* Seconds that an aborting rank waits to be killed. Its exit would make others fail, who might get the blame; and
 * prterun can hang when one exits while it is ending the job. */
enum { KILL_PATIENCE = 3 };

struct launcher {
    /* Fills in `job`, and its rank even if it fails. Once it has reached its launcher it sets membership.launcher. */
    int (*join)(void);

    /* The process exits when this returns. */
    void (*abort)(int status, const char *reason);

    /* These three may be NULL. The first follows each runtime_open and runtime_close, and the second the program's
     * exit. */
    void (*note_presence)(void);
    void (*leave)(void);
    char *(*host_of)(int rank);

    /* As in runtime.h. A job of one calls none of them. */
    void (*offer)(const char *key, const void *value, size_t size);
    int (*publish)(void);
    int (*fetch)(int rank, const char *key, void *value, size_t size, int64_t patience);
    int (*fence)(bool (*meanwhile)(void *), void *argument);

    const char *description;
};

extern const struct launcher launcher_of_pmix, launcher_of_pmi, no_launcher;

struct membership {
    const struct launcher *launcher;
    bool is_helper; /* a rank has started this process, whose environment describes that rank */
    bool is_open;
    int exit_status;
};

extern struct membership membership;

/* One of the variables by which a launcher describes the job, or NULL. */
const char *launcher_variable(const char *name);
int launcher_number(const char *name, int otherwise);

/* The layout that mpiexec has given a job which it handed over. */
bool launcher_read_node_map(struct layout *hosts);

/* Fills in what `job` says about hosts and nodes, and takes over the layout. */
void nodes_settle(struct layout hosts);

/* Only mpiexec can pick one message among many. Under others, higher ranks hold theirs back, and are killed meanwhile.
 */
void launcher_await_turn_to_speak(void);

/* Aborts if the process is exiting inside MPI, which only mpiexec notices by itself, unless the others are to go on. */
void launcher_check_exit(void);

int launcher_refuse_size(int rank, const char *key, size_t size);

/* Any thread may call these. The second asks for a report at a time in seconds since 1970. */
void news_of_loss(uint64_t identity);
void news_at_deadline(const char *deadline);

/* Whether that of a rank of this job is waiting to be delivered. For a thread that keeps runtime_poll from running. */
bool news_has_loss_of(int rank);
