#include "tools/mpiexec/binding.h"

#include "base/memory.h"
#include "base/text.h"
#include "runtime/hardware.h"
#include "tools/mpiexec/allocation.h"
#include "tools/mpiexec/plan.h"
#include "tools/mpiexec/ranges.h"
#include "tools/mpiexec/reservation.h"
#include "tools/tool.h"

#include <hwloc/glibc-sched.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

static hwloc_topology_t whole, usable;
static cpu_set_t *bindings;
static bool is_host_taken;

static void narrow_to_listed(hwloc_cpuset_t permitted)
{
    hwloc_bitmap_t listed = hwloc_bitmap_alloc();
    cpu_set_t processors;

    if (hwloc_bitmap_list_sscanf(listed, plan.processors) || !hwloc_bitmap_isincluded(listed, permitted) ||
        hwloc_bitmap_iszero(listed)) {
        char available[256];
        hwloc_bitmap_list_snprintf(available, sizeof available, permitted);
        tool_refuse("--cpu-set has the bad value \"%s\"\nChoose among the processors %s.", plan.processors, available);
    }
    hwloc_bitmap_copy(permitted, listed);
    hwloc_cpuset_to_glibc_sched_affinity(whole, listed, &processors, sizeof processors);
    sched_setaffinity(0, sizeof processors, &processors);
    hwloc_bitmap_free(listed);
}

hwloc_topology_t binding_topology(void)
{
    if (usable) return usable;

    /* Loading hwloc's plugins, which are all for devices, takes longer than the rest of a small job. */
    bool has_own_plugins = getenv("HWLOC_PLUGINS_PATH");
    setenv("HWLOC_PLUGINS_PATH", "", false);
    whole = hardware_topology();
    if (!has_own_plugins) unsetenv("HWLOC_PLUGINS_PATH");

    hwloc_cpuset_t permitted = hwloc_bitmap_alloc_full();
    hwloc_get_cpubind(whole, permitted, HWLOC_CPUBIND_THREAD);
    if (plan.processors) narrow_to_listed(permitted);
    hwloc_topology_dup(&usable, whole);
    hwloc_topology_restrict(usable, permitted, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS);
    hwloc_bitmap_free(permitted);
    return usable;
}

static int depth_of(const char *kind)
{
    hwloc_obj_type_t type = HWLOC_OBJ_PU;

    if (text_find_choice(kind, "hwthread|thread") < 0 && hwloc_type_sscanf(kind, &type, NULL, 0))
        tool_refuse("\"%s\" is no kind of hardware\nUse none, hwthread, core, l2cache, l3cache, numa or socket.", kind);

    int depth = hwloc_get_type_or_above_depth(binding_topology(), type);
    if (!hwloc_obj_type_is_normal(type) && type != HWLOC_OBJ_NUMANODE) tool_refuse("\"%s\" has no processors", kind);
    return depth;
}

static int core_depth(void)
{
    return hwloc_get_type_or_below_depth(binding_topology(), plan.threads_are_cores ? HWLOC_OBJ_PU : HWLOC_OBJ_CORE);
}

static int count_at(int depth)
{
    return (int)hwloc_get_nbobjs_by_depth(binding_topology(), depth);
}

int binding_processor_count(void)
{
    return binding_count("hwthread");
}

int binding_core_count(void)
{
    return count_at(core_depth());
}

int binding_count(const char *kind)
{
    return count_at(depth_of(kind));
}

void binding_check(void)
{
    if (plan.bind_to && !binding_is_declined()) depth_of(plan.bind_to);
    if (plan.spread_over) depth_of(plan.spread_over);
}

bool binding_is_declined(void)
{
    return plan.bind_to && text_find_choice(plan.bind_to, "none") == 0;
}

int binding_cores_asked(void)
{
    const char *threads = plan_variable("OMP_NUM_THREADS");

    if (plan.cores_per_rank) return plan.cores_per_rank;
    return threads ? (int)MIN(MAX(strtol(threads, NULL, 10), 1), CPU_SETSIZE) : 1;
}

/* What each rank of a job gets: `width` units, widened to all that hold them at `bound_depth`. */
struct share {
    int width; /* 0 if ranks are not bound */
    int unit_depth, bound_depth;
    int ranks;
};

/* The processors of Slurm's --cpus-per-task are cores where there are enough, and else hardware threads. */
static struct share share_among(int size)
{
    struct share share = {binding_cores_asked(), core_depth(), 0, size};
    int allotted = plan.cores_per_rank ? 0 : allocation_processors_per_task();

    if (plan.cores_of_ranks.count && !binding_is_declined()) return share;
    if (allotted && (int64_t)size * allotted <= binding_processor_count()) {
        share.width = allotted;
        if (size * allotted > binding_core_count()) share.unit_depth = depth_of("hwthread");
    }
    if (plan.bind_to ? binding_is_declined() : (int64_t)size * share.width > count_at(share.unit_depth))
        return (struct share){0};
    share.bound_depth = plan.bind_to ? depth_of(plan.bind_to) : share.unit_depth;
    share.unit_depth = MAX(share.unit_depth, share.bound_depth);
    return share;
}

/* The rank that would be dealt the same place, were ranks not numbered part by part. */
static int turn_of(int rank, int ranks, int parts)
{
    int each = ranks / parts, in_fuller = ranks % parts * (each + 1);

    if (rank < in_fuller) return rank % (each + 1) * parts + rank / (each + 1);
    return (rank - in_fuller) % each * parts + ranks % parts + (rank - in_fuller) / each;
}

/* Ranks go round the parts of the machine that they are spread over, and within each take its cores in order. */
static void place(int rank, struct share share, hwloc_cpuset_t processors)
{
    int part_depth = plan.spread_over ? depth_of(plan.spread_over) : 0, parts = count_at(part_depth);

    if (plan.spread_over && plan.numbers_within_parts && !plan.ranks_per_part) rank = turn_of(rank, share.ranks, parts);

    int run = MAX(plan.ranks_per_part, 1), width = share.width, unit_depth = share.unit_depth;
    hwloc_obj_t part = hwloc_get_obj_by_depth(usable, part_depth, rank / run % parts);
    int position = rank / run / parts * run + rank % run;
    int units = (int)hwloc_get_nbobjs_inside_cpuset_by_depth(usable, part->cpuset, unit_depth);

    hwloc_bitmap_zero(processors);
    for (int i = 0; i < width; i++) {
        hwloc_obj_t unit = !units ? part
                                  : hwloc_get_obj_inside_cpuset_by_depth(usable, part->cpuset, unit_depth,
                                                                         (position * width + i) % units);
        hwloc_obj_t holder = hwloc_get_next_obj_covering_cpuset_by_depth(usable, unit->cpuset, share.bound_depth, NULL);
        hwloc_bitmap_or(processors, processors, (holder ? holder : unit)->cpuset);
    }
}

/* ---- Cores as a rank file lists them: "0-3", or by socket "0:0-1;1:0-1" ---- */

/* Says whether this host has them. */
static bool add_cores(hwloc_obj_t part, const char *cores, hwloc_cpuset_t processors)
{
    int count = part ? (int)hwloc_get_nbobjs_inside_cpuset_by_depth(usable, part->cpuset, core_depth()) : 0;

    for (int i = 0; i < count; i++)
        if (ranges_contain(cores, i))
            hwloc_bitmap_or(processors, processors,
                            hwloc_get_obj_inside_cpuset_by_depth(usable, part->cpuset, core_depth(), i)->cpuset);
    return part && ranges_highest(cores) < count;
}

/* Without `processors` it looks only at the form. */
static bool read_listed(const char *text, hwloc_cpuset_t processors)
{
    struct words lists = {0};

    words_split(&lists, text, ";");

    bool is_sound = lists.count;
    for (int i = 0; i < lists.count && is_sound; i++) {
        char *cores = lists.items[i], *sockets = strchr(cores, ':') ? strsep(&cores, ":") : NULL;
        int socket = 0;
        is_sound = ranges_highest(cores) != RANGES_BAD && (!sockets || text_parse_number(sockets, &socket));
        if (is_sound && processors)
            is_sound =
                add_cores(hwloc_get_obj_by_depth(usable, sockets ? depth_of("socket") : 0, socket), cores, processors);
    }
    words_free(&lists);
    return is_sound;
}

bool binding_can_read(const char *cores)
{
    return read_listed(cores, NULL);
}

static void place_as_listed(int rank, hwloc_cpuset_t processors)
{
    const char *cores = plan.cores_of_ranks.items[rank % plan.cores_of_ranks.count];

    hwloc_bitmap_zero(processors);
    if (!read_listed(cores, processors))
        tool_refuse("the rank file gives rank %d slot=%s, which its host does not have\n"
                    "It has %d cores in %d sockets for this job, each counted from 0.",
                    rank, cores, binding_core_count(), binding_count("socket"));
}

/* ---- Binding ---- */

static void bind_one(int position, struct share share, int rank, cpu_set_t *binding)
{
    hwloc_cpuset_t processors = hwloc_bitmap_dup(hwloc_topology_get_topology_cpuset(usable));
    char host[HOST_NAME_MAX + 1] = "";

    if (share.width) {
        if (plan.cores_of_ranks.count)
            place_as_listed(rank, processors);
        else
            place(position, share, processors);
        hwloc_cpuset_to_glibc_sched_affinity(usable, processors, binding, sizeof *binding);
    }
    if (plan.report_bindings) {
        char *text = hardware_describe(whole, processors);
        if (plan.task_of) gethostname(host, sizeof host - 1);
        log_message("rank %d%s%s: %s", rank, *host ? " on " : "", host, text);
        free(text);
    }
    hwloc_bitmap_free(processors);
}

/* Whoever says where ranks go, and any batch system, knows better. */
static bool minds_other_jobs(struct share share)
{
    return share.width && share.unit_depth == hwloc_get_type_or_below_depth(usable, HWLOC_OBJ_CORE) && !plan.bind_to &&
           !plan.cores_of_ranks.count && !plan.spread_over && !plan.processors && !plan.show &&
           !allocation_tasks_here() && hwloc_topology_is_thissystem(whole);
}

static bool reserve_positions(struct share share, int *positions, int size)
{
    hwloc_cpuset_t processors = hwloc_bitmap_alloc();
    int found = 0;

    for (int position = 0; found < size && position < count_at(share.unit_depth) / share.width; position++) {
        place(position, share, processors);
        if (reservation_add(whole, processors)) positions[found++] = position;
    }
    hwloc_bitmap_free(processors);
    if (found < size) reservations_cancel();
    return found == size;
}

void binding_choose(int size)
{
    struct share share = share_among(size);
    int *positions = NEW_ARRAY(int, size);

    for (int rank = 0; rank < size; rank++) positions[rank] = rank;
    is_host_taken = minds_other_jobs(share) && !reserve_positions(share, positions, size);
    if (is_host_taken) share.width = 0;
    if (share.width) bindings = NEW_ARRAY(cpu_set_t, size);
    for (int rank = 0; rank < size; rank++) bind_one(positions[rank], share, rank, bindings ? &bindings[rank] : NULL);
    free(positions);
}

bool binding_is_crowded(int ranks)
{
    return is_host_taken || ranks > binding_processor_count();
}

void binding_take(int position, int size, int rank)
{
    if (binding_is_declined() && !plan.report_bindings && !plan.processors) return;

    struct share share = share_among(size);
    cpu_set_t binding;

    bind_one(position, share, rank, &binding);
    if (share.width) sched_setaffinity(0, sizeof binding, &binding);
}

const cpu_set_t *binding_of(int rank)
{
    return bindings ? &bindings[rank] : NULL;
}
