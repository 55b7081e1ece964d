/* MPI_Comm_split. */
#include "base/memory.h"
#include "coll/coll.h"
#include "coll/placement.h"
#include "comm/create.h"
#include "comm/pattern.h"

/* Up to this size, hearing from every rank is quicker than looking for a pattern. */
enum { FEW_RANKS = 64 };

/* What each process brings to a split. */
struct ticket {
    int64_t colour;
    int key;
    int held; /* of its bid */
};

struct split {
    struct comm *comm;
    struct ticket own;
    struct bid bid;
    int held; /* by all that this process has heard of */
};

static void open_split(struct split *split, struct comm *comm, int64_t colour, int key)
{
    bid_open(&split->bid, comm_next_lineage(comm, BIRTH_BLOCKING));
    split->comm = comm;
    split->held = split->bid.held;
    split->own = (struct ticket){colour, key, split->held};
}

/* Releases the groups, which are NULL after an error. */
static int close_split(struct split *split, int err, struct group *local, struct group *remote, struct comm **part)
{
    bool takes_part = !err && split->own.colour != MPI_UNDEFINED && remote->size;

    *part = takes_part ? comm_child_of(split->comm, &split->bid, local ? local : remote, remote) : NULL;
    object_release(remote);
    object_release(local);
    return comm_conclude(err, &split->bid, split->held, part);
}

static int by_key(const void *a, const void *b)
{
    const struct recruit *first = a, *second = b;

    return first->key != second->key ? (first->key < second->key ? -1 : 1) : first->rank - second->rank;
}

static struct group *group_of_recruits(const struct group *origin, struct recruit *recruits, int count)
{
    int *ranks = NEW_ARRAY(int, count);

    qsort(recruits, count, sizeof *recruits, by_key);
    for (int i = 0; i < count; i++) ranks[i] = recruits[i].rank;

    struct group *group = group_include(origin, ranks, count);
    free(ranks);
    return group;
}

/* Finds the processes that have the same colour: in `comm`'s remote group, or if `node` is given only there. */
static int gather_tickets(struct split *split, struct comm *comm, const struct team *node, struct group **group)
{
    int size = node ? node->size : comm->remote_size, count = 0;
    struct ticket *tickets = memory_allocate(size * (sizeof *tickets + sizeof(struct recruit)));
    struct recruit *recruits = (struct recruit *)(tickets + size);
    int err = node ? coll_allgather_on_node(comm, &split->own, tickets, sizeof *tickets)
                   : coll_allgather_bytes(comm, &split->own, tickets, sizeof *tickets);

    for (int i = 0; !err && split->own.colour != MPI_UNDEFINED && i < size; i++) {
        if (tickets[i].colour != split->own.colour) continue;
        split->held &= tickets[i].held;
        recruits[count++] = (struct recruit){tickets[i].key, node ? team_member(node, i) : i};
    }
    *group = group_of_recruits(comm->remote, recruits, count);
    free(tickets);
    return err;
}

/* All the tickets together. */
struct digest {
    struct pattern pattern;
    int held;
};

static void merge_digests(void *other, void *digest, int *count, MPI_Datatype *type)
{
    const struct digest *from = other;
    struct digest *into = digest;

    pattern_merge(&from->pattern, &into->pattern);
    into->held &= from->held;
}

/* Leaves `*group` NULL, on every rank, if the split has none. */
static int follow_pattern(struct split *split, struct group **group)
{
    struct comm *comm = split->comm;
    struct choice own = {split->own.colour, split->own.key}, before = own;
    int lost = coll_shift_bytes(comm, &own, &before, sizeof own);
    struct digest digest = {pattern_at(comm->rank, before, own), split->held};

    if (lost) digest.pattern.count = IRREGULAR;

    int err = coll_allreduce_record(comm, &digest, sizeof digest, merge_digests);
    if (err) return err;

    struct recruit *recruits = memory_allocate(comm->size * sizeof *recruits);
    int count = pattern_recruit(digest.pattern, comm->size, comm->rank, own, recruits);
    if (count != IRREGULAR) {
        split->held = digest.held;
        *group = group_of_recruits(comm->local, recruits, split->own.colour == MPI_UNDEFINED ? 0 : count);
    }
    free(recruits);
    return MPI_SUCCESS;
}

int comm_split(struct comm *comm, int64_t colour, int key, struct comm **part)
{
    struct group *remote = NULL, *local = NULL;
    struct split split;

    open_split(&split, comm, colour, key);

    int err = comm_is_inter(comm) || comm->size <= FEW_RANKS ? MPI_SUCCESS : follow_pattern(&split, &remote);
    if (!err && !remote) err = gather_tickets(&split, comm, NULL, &remote);

    int err_here = comm_is_inter(comm) ? gather_tickets(&split, comm->within, NULL, &local) : MPI_SUCCESS;
    return close_split(&split, err ? err : err_here, local, remote, part);
}

int comm_split_on_node(struct comm *comm, int64_t colour, int key, struct comm **part)
{
    struct group *group;
    struct split split;

    open_split(&split, comm, colour, key);

    int err = gather_tickets(&split, comm, &placement_of_group(comm->local)->node, &group);
    return close_split(&split, err, NULL, group, part);
}
