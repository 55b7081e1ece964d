/* Who is where: this process's job, as its launcher describes it through PMIx. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct job {
    uint32_t id; /* the same on all its ranks, and different in other jobs */
    int rank, size;
    int local_rank, local_size; /* among the job's ranks on this host */
    int app_number;
    int universe_size;
    bool spawned;
    bool oversubscribed; /* this host's ranks outnumber the cores that they may use */
    char host[256];
};

extern struct job job;

/* Fills in `job`. A process without a launcher is a job of one. */
int runtime_open(void);
void runtime_close(void);

/* Offers a value to the job's other ranks, who may fetch it after the next fence. */
int runtime_publish(const char *key, const void *value, size_t size);
int runtime_fetch(int rank, const char *key, void *value, size_t size);

/* Waits for all ranks of the job, and calls `meanwhile` over and over unless it is NULL. Moves no data. */
int runtime_fence(void (*meanwhile)(void *), void *argument);

/* The lowest rank on the node of `rank`. WEFT_NODE_SIZE divides a host into several nodes. */
int runtime_node_of(int rank);
bool runtime_is_one_node(void);

/* The cores that this process is bound to, such as "core 3" or "not bound". The caller frees it. */
char *runtime_describe_binding(void);

/* Ends the whole job. `reason`, which may be NULL, is printed once for the job. Works before runtime_open too. */
_Noreturn void runtime_abort(int status, const char *reason);
