#include "comm/resources.h"

#include "base/memory.h"
#include "base/text.h"
#include "coll/coll.h"
#include "comm/create.h"
#include "comm/meeting.h"
#include "comm/process_sets.h"
#include "core/device.h"
#include "runtime/hardware.h"
#include "runtime/runtime.h"

#define RESOURCE_TYPE "mpi_hw_resource_type"

enum { LEVELS = 12, NOWHERE = -1 };

/* Where a process is. Level 0 is what it asks to be split by; an unguided split fills a level for each kind. */
struct place {
    int64_t instances[LEVELS];
    int64_t spans_nodes; /* otherwise equal numbers on different nodes are different resources */
};

/* The places of the processes of both groups, in an order on which all agree. */
struct census {
    struct group *group;
    struct place *places;
};

static int64_t memory_instance(void)
{
    return (int64_t)(device_realm() >> 1);
}

static int64_t guided_instance(const char *resource)
{
    if (!resource) return NOWHERE;
    if (text_find_choice(resource, "mpi_shared_memory") == 0) return memory_instance();

    int kind = hardware_find_kind(resource), instance = kind < 0 ? NOWHERE : hardware_instance(kind);
    return instance == NOWHERE ? NOWHERE : instance * LEVELS + kind;
}

/* A set is known by its members, since each process has an mpi://SELF of its own. */
static int64_t set_instance(const char *name)
{
    struct group *group;
    int64_t instance = NOWHERE;

    if (process_set_group(name, &group)) return NOWHERE;
    if (group->rank != MPI_UNDEFINED) instance = (int64_t)(label_add_group(0, group) >> 1);
    object_release(group);
    return instance;
}

static struct place own_place(int type, const struct info *hints)
{
    const char *set = type == MPI_COMM_TYPE_RESOURCE_GUIDED ? info_get(hints, "mpi_pset_name") : NULL;
    struct place place = {.spans_nodes = set != NULL};

    for (int level = 0; level < LEVELS; level++) {
        bool wanted = type == MPI_COMM_TYPE_HW_UNGUIDED && level < hardware_kind_count();
        place.instances[level] = wanted ? hardware_instance(level) : NOWHERE;
    }
    if (set)
        place.instances[0] = set_instance(set);
    else if (type == MPI_COMM_TYPE_SHARED)
        place.instances[0] = memory_instance();
    else if (type == MPI_COMM_TYPE_HW_GUIDED || type == MPI_COMM_TYPE_RESOURCE_GUIDED)
        place.instances[0] = guided_instance(info_get(hints, RESOURCE_TYPE));
    return place;
}

static int take_census(struct comm *comm, const struct place *own, struct census *census)
{
    bool inter = comm_is_inter(comm), local_first = inter && comm_local_is_first(comm);

    census->group = local_first ? group_union(comm->local, comm->remote) : group_union(comm->remote, comm->local);
    census->places = NEW_ARRAY(struct place, census->group->size);

    int err = coll_allgather_bytes(comm, own, census->places + (local_first ? comm->size : 0), sizeof *own);
    if (err || !inter) return err;
    return coll_allgather_bytes(comm->within, own, census->places + (local_first ? 0 : comm->remote_size), sizeof *own);
}

static bool is_with_me(const struct census *census, int rank, int level)
{
    const struct place *own = &census->places[census->group->rank], *other = &census->places[rank];

    return other->instances[level] == own->instances[level] &&
           (own->spans_nodes || device_node_of(group_process(census->group, rank)) == device_node_of(job.rank));
}

/* The largest kind of resource that does not hold all the processes which take part, or NOWHERE. */
static int dividing_level(const struct census *census)
{
    for (int level = 0; level < LEVELS; level++)
        for (int rank = 0; rank < census->group->size; rank++)
            if (census->places[rank].instances[0] != NOWHERE && !is_with_me(census, rank, level)) return level;
    return NOWHERE;
}

int comm_split_by_resource(struct comm *comm, int type, int key, struct info *hints, struct comm **part)
{
    struct place own = own_place(type, hints);
    struct census census;
    int err = take_census(comm, &own, &census), colour = MPI_UNDEFINED;
    int level = type == MPI_COMM_TYPE_HW_UNGUIDED ? dividing_level(&census) : 0;

    *part = NULL;
    if (!err && level != NOWHERE && own.instances[level] != NOWHERE)
        for (colour = 0; !is_with_me(&census, colour, level);) colour++;
    object_release(census.group);
    free(census.places);
    if (!err) err = comm_split(comm, colour, key, part);
    if (*part && hints && type == MPI_COMM_TYPE_HW_UNGUIDED) info_set(hints, RESOURCE_TYPE, hardware_kind_name(level));
    return err;
}

struct info *resources_describe(void)
{
    struct info *info = info_new();

    for (int kind = 0; kind < hardware_kind_count(); kind++)
        info_set(info, hardware_kind_name(kind), hardware_instance(kind) == NOWHERE ? "false" : "true");
    return info;
}
