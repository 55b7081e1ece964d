/* Sequential sections. An empty message goes round a private duplicate of the communicator. */
#include "base/log.h"

#include <mpe.h>
#include <stdbool.h>
#include <stdlib.h>

struct ring {
    MPI_Comm comm;
    int rank, size;
    bool ends_group;
};

static int keyval = MPI_KEYVAL_INVALID;

static int free_duplicate(MPI_Comm comm, int key, void *value, void *state)
{
    return PMPI_Comm_free(&(MPI_Comm){value});
}

static MPI_Comm duplicate_of(MPI_Comm comm)
{
    MPI_Comm duplicate;
    int found = false;

    if (keyval == MPI_KEYVAL_INVALID) PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_duplicate, &keyval, NULL);
    PMPI_Comm_get_attr(comm, keyval, &duplicate, &found);
    return found ? duplicate : MPI_COMM_NULL;
}

/* The calls cannot return an error, and to go on would hang the other ranks. */
static _Noreturn void give_up(MPI_Comm comm)
{
    PMPI_Abort(comm, MPI_ERR_ARG);
    abort();
}

static struct ring ring_of(const char *call, MPI_Comm comm, int group_size)
{
    struct ring ring = {.comm = duplicate_of(comm)};

    if (ring.comm == MPI_COMM_NULL) {
        log_message("%s: no section has begun on this communicator\nCall MPE_Seq_begin on it first.", call);
        give_up(comm);
    }
    if (group_size < 1) {
        log_message("%s: ng is %d\nGive the number of ranks that may run at once, at least 1.", call, group_size);
        give_up(comm);
    }
    PMPI_Comm_rank(ring.comm, &ring.rank);
    PMPI_Comm_size(ring.comm, &ring.size);
    ring.ends_group = ring.rank % group_size == group_size - 1 || ring.rank == ring.size - 1;
    return ring;
}

static void pass_token(const struct ring *ring)
{
    PMPI_Send(NULL, 0, MPI_INT, (ring->rank + 1) % ring->size, 0, ring->comm);
}

static void await_token(const struct ring *ring)
{
    PMPI_Recv(NULL, 0, MPI_INT, (ring->rank + ring->size - 1) % ring->size, 0, ring->comm, MPI_STATUS_IGNORE);
}

void MPE_Seq_begin(MPI_Comm comm, int ng)
{
    MPI_Comm duplicate;

    if (duplicate_of(comm) == MPI_COMM_NULL && !PMPI_Comm_dup(comm, &duplicate)) {
        PMPI_Comm_set_name(duplicate, "the communicator of MPE_Seq_begin");
        PMPI_Comm_set_attr(comm, keyval, duplicate);
    }

    struct ring ring = ring_of(__func__, comm, ng);
    if (ring.rank) await_token(&ring);
    if (!ring.ends_group) pass_token(&ring);
}

void MPE_Seq_end(MPI_Comm comm, int ng)
{
    struct ring ring = ring_of(__func__, comm, ng);

    if (ring.size == 1) return;
    if (ring.ends_group) pass_token(&ring);
    if (!ring.rank) await_token(&ring);
}
