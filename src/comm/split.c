/* MPI_Comm_split. */
#include "base/memory.h"
#include "coll/coll.h"
#include "comm/create.h"

/* What each process brings to a split in which everyone hears of everyone. */
struct ticket {
    int64_t colour;
    int key;
    int held; /* of its bid; once that has been counted, its rank */
};

static int by_key(const void *a, const void *b)
{
    const struct ticket *first = a, *second = b;

    return first->key != second->key ? (first->key < second->key ? -1 : 1) : first->held - second->held;
}

/* Finds the processes of `comm`'s remote group that have the same colour, and narrows `*held` to what they hold. */
static int gather_tickets(struct comm *comm, const struct ticket *own, int *held, struct group **group)
{
    struct ticket *tickets = memory_allocate(comm->remote_size * (sizeof *tickets + sizeof(int)));
    int *ranks = (int *)(tickets + comm->remote_size);
    int err = coll_allgather_bytes(comm, own, tickets, sizeof *own), size = 0;

    for (int i = 0; !err && own->colour != MPI_UNDEFINED && i < comm->remote_size; i++) {
        if (tickets[i].colour != own->colour) continue;
        *held &= tickets[i].held;
        tickets[size++] = (struct ticket){.key = tickets[i].key, .held = i};
    }
    qsort(tickets, size, sizeof *tickets, by_key);
    for (int i = 0; i < size; i++) ranks[i] = tickets[i].held;
    *group = group_include(comm->remote, ranks, size);
    free(tickets);
    return err;
}

int comm_split(struct comm *comm, int64_t colour, int key, struct comm **part)
{
    struct group *remote, *local = NULL;
    struct bid bid;

    bid_open(&bid, comm_next_lineage(comm, BIRTH_BLOCKING));

    struct ticket own = {colour, key, bid.held};
    int held = bid.held, err = gather_tickets(comm, &own, &held, &remote);
    int err_here = comm_is_inter(comm) ? gather_tickets(comm->within, &own, &held, &local) : MPI_SUCCESS;

    if (!err) err = err_here;
    *part = err || !remote->size ? NULL : comm_child_of(comm, &bid, local ? local : remote, remote);
    object_release(remote);
    object_release(local);
    return comm_conclude(err, &bid, held, part);
}
