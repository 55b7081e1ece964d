/* Values that the ranks of a job offer each other, and the fence at which they wait for one another. */
#include "base/clock.h"
#include "base/error.h"
#include "base/list.h"
#include "base/memory.h"
#include "runtime/pmix/client.h"

#include <semaphore.h>
#include <unistd.h>

static pmix_status_t offering;

void client_offer(const char *key, const void *value, size_t size)
{
    if (offering == PMIX_SUCCESS)
        offering = PMIx_Put(PMIX_GLOBAL, key, &(pmix_value_t){PMIX_BYTE_OBJECT, .data.bo = {(char *)value, size}});
}

int client_publish(void)
{
    client_tell_mpiexec(PRESENCE_INSIDE);

    pmix_status_t status = offering != PMIX_SUCCESS ? offering : PMIx_Commit();
    if (status == PMIX_SUCCESS) return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER, "cannot give this rank's address to the launcher: %s", PMIx_Error_string(status));
}

/* ---- Fetching ---- */

struct fetch {
    struct list link;
    pmix_proc_t owner;
    pmix_key_t key;
    sem_t done;
    pmix_status_t status;
    struct vigil vigil;
    int denials;
    size_t size, size_found;
    char value[];
};

/* Those that outlasted their caller's patience. */
static struct list fetches = LIST_INITIALIZER(fetches);

static void fetched(pmix_status_t status, pmix_value_t *found, void *argument)
{
    struct fetch *fetch = argument;

    fetch->status = status;
    fetch->size_found = status == PMIX_SUCCESS && found->type == PMIX_BYTE_OBJECT ? found->data.bo.size : 0;
    if (fetch->size_found == fetch->size) memcpy(fetch->value, found->data.bo.bytes, fetch->size);
    sem_post(&fetch->done);
}

static void ask(struct fetch *fetch)
{
    pmix_status_t status = PMIx_Get_nb(&fetch->owner, fetch->key, NULL, 0, fetched, fetch);

    if (status != PMIX_SUCCESS) fetched(status, NULL, fetch);
}

static struct fetch *take_up_or_begin(int rank, const char *key, size_t size)
{
    list_for_each(link, &fetches) {
        struct fetch *fetch = (struct fetch *)link;
        if (fetch->owner.rank != (pmix_rank_t)rank || strcmp(fetch->key, key) != 0) continue;
        list_remove(link);
        return fetch;
    }

    struct fetch *fetch = memory_zeroed(1, sizeof *fetch + size);
    fetch->owner = client_name_of(rank);
    fetch->size = size;
    PMIX_LOAD_KEY(fetch->key, key);
    sem_init(&fetch->done, 0, 0);
    ask(fetch);
    return fetch;
}

/* A launcher gives up on a rank that is late. Slurm's may also deny a value whose owner is just starting. */
static bool is_worth_asking_again(struct fetch *fetch)
{
    enum { MOST_DENIALS = 250, PAUSE_MICROSECONDS = 20000 };

    if (fetch->status != PMIX_ERR_NOT_FOUND) return fetch->status == PMIX_ERR_TIMEOUT;
    usleep(PAUSE_MICROSECONDS);
    return ++fetch->denials < MOST_DENIALS;
}

static bool is_done_by(struct fetch *fetch, int64_t deadline)
{
    for (int64_t now = clock_now();; now = clock_now()) {
        int64_t until = MIN(deadline, now + SECOND / 4);
        bool is_done =
            !sem_clockwait(&fetch->done, CLOCK_MONOTONIC, &(struct timespec){until / SECOND, until % SECOND});

        if (is_done && !is_worth_asking_again(fetch)) return true;
        if (is_done) ask(fetch);
        if (news_has_loss_of((int)fetch->owner.rank)) return false;
        if (runtime_has_ended((int)fetch->owner.rank, &fetch->vigil) || until == deadline) return false;
    }
}

int client_fetch(int rank, const char *key, void *value, size_t size, int64_t patience)
{
    struct fetch *fetch = take_up_or_begin(rank, key, size);
    int err = MPI_SUCCESS;

    if (!is_done_by(fetch, patience == FOR_EVER ? FOR_EVER : clock_now() + patience)) {
        list_append(&fetches, &fetch->link);
        if (news_has_loss_of(rank)) return error_new(MPI_ERR_PROC_ABORTED, "it has died");
        if (!fetch->vigil.is_over) return MPI_ERR_PENDING;
        return error_new(MPI_ERR_PROC_ABORTED, "rank %d has exited without using MPI\nLeave it out of the group.",
                         rank);
    }
    if (fetch->status != PMIX_SUCCESS)
        err =
            error_new(MPI_ERR_OTHER, "cannot fetch rank %d's %s from the launcher: %s\nHas it ended without using MPI?",
                      rank, key, PMIx_Error_string(fetch->status));
    else if (fetch->size_found != size)
        err = launcher_refuse_size(rank, key, size);
    else
        memcpy(value, fetch->value, size);
    sem_destroy(&fetch->done);
    free(fetch);
    return err;
}

/* ---- The fence ---- */

/* Not on the stack, since it may be given up. */
static struct {
    sem_t done;
    pmix_status_t status;
} fence;

static void fence_done(pmix_status_t status, void *unused)
{
    fence.status = status;
    sem_post(&fence.done);
}

/* Slurm's waits for PMIxTimeout, 300 s by default. With PMIx 4.2 it waits for other nodes only if it collects data. */
bool runtime_fence_is_impatient(void)
{
    return job.local_size < job.size && !strncmp(client.self.nspace, "slurm.", strlen("slurm."));
}

int client_fence(bool (*meanwhile)(void *), void *argument)
{
    pmix_info_t collect = {.key = PMIX_COLLECT_DATA, .value = {PMIX_BOOL, .data.flag = runtime_fence_is_impatient()}};

    client_tell_mpiexec(PRESENCE_MEETING);
    sem_init(&fence.done, 0, 0);
    pmix_status_t status = PMIx_Fence_nb(NULL, 0, &collect, 1, fence_done, NULL);
    if (status == PMIX_SUCCESS) {
        while (meanwhile ? sem_trywait(&fence.done) : sem_wait(&fence.done))
            if (meanwhile && !meanwhile(argument)) return MPI_SUCCESS;
        status = fence.status;
    }
    if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED) return MPI_SUCCESS;
    return error_new(MPI_ERR_PROC_ABORTED, "not every rank reached the launcher's fence: %s",
                     PMIx_Error_string(status));
}
