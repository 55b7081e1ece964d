/* Sessions. The first one opens the library, and the world model is one of them. */
#pragma once

#include "object/comm.h"
#include "object/info.h"

struct session {
    struct holder holder;
    int thread_level;
    char *memory_kinds;              /* the value of mpi_memory_alloc_kinds */
    struct send_buffer *send_buffer; /* NULL, or begins with an object, which goes with the session */
};

/* `memory_kinds` is what the program asks for, or NULL. */
int session_open(int thread_level, const char *memory_kinds, struct errhandler *errhandler, struct session **session);

/* Finishes the session's sends and releases it. With the last one the process leaves MPI, but the library stays ready
 * for another until the process ends. */
int session_close(struct session *session);

int sessions_open(void);

/* Prints what WEFT_VERBOSE asks for. */
void session_describe_once(void);

/* Fills in `job` if that can be done, for the calls that need it before the library opens. */
void job_learn(void);

/* Such as "MPI_THREAD_SINGLE", or NULL for a number that is no thread level; and back, or MPI_UNDEFINED. */
const char *thread_level_name(int level);
int thread_level_named(const char *name);

/* The session of MPI_Init, or NULL. */
extern struct session *world_session;

/* Meets the other ranks, predefines MPI_COMM_WORLD and MPI_COMM_SELF from `session`, and meets the parents of a spawned
 * job. `world_session` says whether it got that far. */
int world_create(struct session *session, struct errhandler *errhandler);

/* Closes its session too, and waits for the other ranks. */
int world_destroy(void);
