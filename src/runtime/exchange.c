/* Values that the ranks of a job offer each other, and the fence after which they can be fetched. */
#include "base/error.h"
#include "runtime/client.h"
#include "runtime/runtime.h"
#include "runtime/store.h"

#include <semaphore.h>

static struct stored *own_values;

int runtime_publish(const char *key, const void *value, size_t size)
{
    store_remove(&own_values, key);
    store_add(&own_values, key, value, size);
    if (!client.launched) return MPI_SUCCESS;

    pmix_status_t status =
        PMIx_Put(PMIX_GLOBAL, key, &(pmix_value_t){PMIX_BYTE_OBJECT, .data.bo = {(char *)value, size}});
    if (status == PMIX_SUCCESS) status = PMIx_Commit();
    if (status == PMIX_SUCCESS) return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER, "cannot give %s to the launcher: %s", key, PMIx_Error_string(status));
}

static int copy_value(int rank, const char *key, const void *found, size_t found_size, void *value, size_t size)
{
    if (found_size != size)
        return error_new(MPI_ERR_OTHER, "rank %d's %s has %zu bytes, not %zu\nRun one version of Weft on all hosts.",
                         rank, key, found_size, size);
    memcpy(value, found, size);
    return MPI_SUCCESS;
}

int runtime_fetch(int rank, const char *key, void *value, size_t size)
{
    if (rank == job.rank) {
        const struct stored *own = store_find(own_values, key);
        if (!own) return error_new(MPI_ERR_OTHER, "rank %d has not published %s", rank, key);
        return copy_value(rank, key, own->value, own->size, value, size);
    }

    pmix_proc_t owner = client_name_of(rank);
    pmix_value_t *found;
    pmix_status_t status = PMIx_Get(&owner, key, NULL, 0, &found);
    if (status != PMIX_SUCCESS)
        return error_new(MPI_ERR_OTHER, "cannot fetch rank %d's %s from the launcher: %s", rank, key,
                         PMIx_Error_string(status));

    int err = copy_value(rank, key, found->data.bo.bytes, found->type == PMIX_BYTE_OBJECT ? found->data.bo.size : 0,
                         value, size);
    client_release(found);
    return err;
}

struct fence {
    sem_t done;
    pmix_status_t status;
};

static void fence_done(pmix_status_t status, void *argument)
{
    struct fence *fence = argument;

    fence->status = status;
    sem_post(&fence->done);
}

/* Under Slurm 22.05 with PMIx 4.2, a fence that collects no data waits only for the ranks of one node. */
static bool fence_must_collect(void)
{
    return !strncmp(client.self.nspace, "slurm.", strlen("slurm."));
}

int runtime_fence(void (*meanwhile)(void *), void *argument)
{
    if (job.size == 1) return MPI_SUCCESS;

    pmix_info_t collect = {.key = PMIX_COLLECT_DATA, .value = {PMIX_BOOL, .data.flag = fence_must_collect()}};
    struct fence fence;
    client_tell_mpiexec(true);
    sem_init(&fence.done, 0, 0);
    pmix_status_t status = PMIx_Fence_nb(NULL, 0, &collect, 1, fence_done, &fence);
    if (status == PMIX_SUCCESS) {
        while (meanwhile ? sem_trywait(&fence.done) : sem_wait(&fence.done))
            if (meanwhile) meanwhile(argument);
        status = fence.status;
    }
    sem_destroy(&fence.done);
    if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED) return MPI_SUCCESS;
    return error_new(MPI_ERR_PROC_ABORTED, "not every rank reached the launcher's fence: %s",
                     PMIx_Error_string(status));
}
