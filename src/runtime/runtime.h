/* Who is where: this process's job, as its launcher describes it. */
#pragma once

#include "runtime/layout.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct job {
    uint32_t id; /* the same on all its ranks, and different in other jobs */
    int rank, size;
    int local_rank, local_size; /* among the job's ranks on this host */
    struct layout nodes;        /* WEFT_NODE_SIZE divides a host into several */
    int app_number;
    int universe_size; /* 0 where the launcher sets no limit, and has no idle cores to speak of */
    bool spawned;
    bool oversubscribed; /* this host's ranks outnumber the cores that they may use */
    int cores;           /* that this rank can count on, or 0 */
    char host[256];
    const char *initial_errhandler, *memory_kinds; /* as asked for at launch, or NULL */
};

extern struct job job;

/* Fills in `job`, after settings_load. A process without a launcher is a job of one. It may be opened again after it
 * has been closed; a process that exits while it is open fails the job. */
int runtime_open(void);
void runtime_close(void);

/* Offers a value to the job's other ranks, who can fetch it once it is published. They may keep what they fetched, so a
 * new value needs a new key. Only a process's first publication may be awaited; after a later one, fence. Under PMI
 * the first waits for that of every other rank. */
void runtime_offer(const char *key, const void *value, size_t size);
int runtime_publish(void);

/* Waits up to `patience` nanoseconds for the value. After MPI_ERR_PENDING, asking again goes on from there. */
#define FOR_EVER INT64_MAX
int runtime_fetch(int rank, const char *key, void *value, size_t size, int64_t patience);

/* Waits for all ranks of the job. Unless `meanwhile` is NULL it is called over and over, and ends the wait with false.
 */
int runtime_fence(bool (*meanwhile)(void *), void *argument);

/* Whether the launcher kills the job when a rank is some minutes late for a fence. */
bool runtime_fence_is_impatient(void);

/* For a loop that waits for `rank`: whether its process had ended a second ago, so that all it sent has come. Only
 * mpiexec knows. The vigil starts zeroed. */
struct vigil {
    int64_t next_inquiry;
    bool has_ended, is_over;
};
bool runtime_has_ended(int rank, struct vigil *vigil);

/* The lowest rank on the node of `rank`. */
int runtime_node_of(int rank);
bool runtime_is_one_node(void);

/* The name of the host of a node's lowest rank, or NULL. The caller frees it. */
char *runtime_host_of(int rank);

/* Such as "started through PMIx". */
const char *runtime_describe_launcher(void);

/* The cores that this process is bound to, such as "core 3" or "not bound". The caller frees it. */
char *runtime_describe_binding(void);

/* Ends the whole job. `reason`, which may be NULL, is printed once for the job. Works before runtime_open too. */
_Noreturn void runtime_abort(int status, const char *reason);

/* Tells the other hosts that this rank is saying why the job fails, where the launcher can; and whether another has
 * just done so. */
void runtime_take_floor(void);
bool runtime_another_has_spoken(void);

/* Has the launcher remove a file when this process ends, even by a kill. */
void runtime_remove_at_exit(const char *path);

/* ---- News from the launcher ---- */

/* `handler` learns of each death that the launcher has announced, or any thread has reported, perhaps more than once.
 * An identity is a job's id above a rank. It runs inside runtime_poll, which costs one load while there is no news. */
void runtime_on_loss(void (*handler)(uint64_t identity, bool is_announced));
void runtime_report_loss(uint64_t identity);

/* Whether the launcher sees every death, and tells all its jobs. */
bool runtime_announces_all_deaths(void);

/* Once ticks have been started, `handler` runs inside runtime_poll ten times a second. */
void runtime_on_tick(void (*handler)(void));
void runtime_start_ticks(void);

extern atomic_bool runtime_has_news;
void runtime_deliver_news(void);

static inline void runtime_poll(void)
{
    if (atomic_load_explicit(&runtime_has_news, memory_order_relaxed)) runtime_deliver_news();
}

/* `handler` runs inside runtime_poll on every rank when `mpiexec --timeout` expires, two seconds before the job is
 * killed; and on this rank after runtime_request_report, which a signal handler may call. `at_once` runs first, in
 * the thread or signal handler that brings the news. */
void runtime_on_report_request(void (*at_once)(void), void (*handler)(void));
void runtime_request_report(void);

/* The same for a process that is about to end. */
void runtime_on_ending(void (*handler)(void));
void runtime_announce_ending(void);
