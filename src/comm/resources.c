#include "comm/resources.h"

#include "base/text.h"
#include "coll/coll.h"
#include "coll/placement.h"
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
    bool spans_nodes; /* otherwise equal numbers on different nodes are different resources */
};

/* Each is the greatest among the processes that take part. A range has the greatest number and the greatest complement,
 * which show whether all have the same. */
struct census {
    int64_t spans_nodes;
    struct range {
        int64_t highest, complement;
    } node, instances[LEVELS];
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

/* A number for this process's node, on which the processes of both groups agree. */
static int64_t own_node(struct comm *comm)
{
    if (!comm_is_inter(comm)) return placement_of_group(comm->local)->leaders.rank;

    struct group *both = group_union(comm->local, comm->remote);
    uint64_t least = UINT64_MAX;
    for (int rank = 0; rank < both->size; rank++) {
        int process = group_process(both, rank);

        if (device_node_of(process) == device_node_of(job.rank)) least = MIN(least, device_identity_of(process));
    }
    object_release(both);
    return (int64_t)least;
}

static struct range range_of(int64_t number, bool takes_part)
{
    return takes_part ? (struct range){number, ~number} : (struct range){INT64_MIN, INT64_MIN};
}

static bool is_wide(struct range range)
{
    return range.highest > ~range.complement;
}

static int take_census(struct comm *comm, const struct place *own, int64_t node, struct census *census)
{
    bool takes_part = own->instances[0] != NOWHERE;
    struct op *maximum = object_of(MPI_MAX, OBJECT_OP);
    struct census local = {.spans_nodes = own->spans_nodes, .node = range_of(node, takes_part)};
    struct buffer result = {census, sizeof *census / sizeof(int64_t), datatype_predefined(MPI_INT64_T)};

    for (int level = 0; level < LEVELS; level++) local.instances[level] = range_of(own->instances[level], takes_part);

    int err = coll_allreduce(comm, &local, &result, maximum);
    if (!comm_is_inter(comm)) return err;
    op_apply(maximum, &local, census, result.count, result.type);

    int err_here = coll_allreduce(comm->within, MPI_IN_PLACE, &result, maximum);
    return err ? err : err_here;
}

/* The largest kind of resource that does not hold all the processes which take part, or NOWHERE. */
static int dividing_level(const struct census *census)
{
    for (int level = 0; level < LEVELS; level++)
        if (is_wide(census->node) || is_wide(census->instances[level])) return level;
    return NOWHERE;
}

/* After an error it still goes to the split, where others may be waiting. */
int comm_split_by_resource(struct comm *comm, int type, int key, struct info *hints, struct comm **part)
{
    struct place own = own_place(type, hints);
    struct census census = {0};
    int64_t node = own_node(comm), colour = MPI_UNDEFINED;
    int err = take_census(comm, &own, node, &census);
    int level = type == MPI_COMM_TYPE_HW_UNGUIDED ? dividing_level(&census) : 0;
    bool spans_nodes = err ? own.spans_nodes : census.spans_nodes;

    if (!err && level != NOWHERE && own.instances[level] != NOWHERE)
        colour = (int64_t)(hash_add(hash_add(0, own.spans_nodes ? 0 : node), own.instances[level]) >> 1);

    int later = (spans_nodes || comm_is_inter(comm) ? comm_split : comm_split_on_node)(comm, colour, key, part);
    if (*part && hints && type == MPI_COMM_TYPE_HW_UNGUIDED) info_set(hints, RESOURCE_TYPE, hardware_kind_name(level));
    return err ? err : later;
}

struct info *resources_describe(void)
{
    struct info *info = info_new();

    for (int kind = 0; kind < hardware_kind_count(); kind++)
        info_set(info, hardware_kind_name(kind), hardware_instance(kind) == NOWHERE ? "false" : "true");
    return info;
}
