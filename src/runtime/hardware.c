#include "runtime/hardware.h"

#include "base/memory.h"
#include "base/text.h"
#include "runtime/runtime.h"

#include <string.h>

#define SCHEME "hwloc://"

static const struct kind {
    const char *name;
    hwloc_obj_type_t type;
} all_kinds[] = {{SCHEME "Machine", HWLOC_OBJ_MACHINE},
                 {SCHEME "Package", HWLOC_OBJ_PACKAGE},
                 {SCHEME "Die", HWLOC_OBJ_DIE},
                 {SCHEME "NUMANode", HWLOC_OBJ_NUMANODE},
                 {SCHEME "L3Cache", HWLOC_OBJ_L3CACHE},
                 {SCHEME "L2Cache", HWLOC_OBJ_L2CACHE},
                 {SCHEME "L1Cache", HWLOC_OBJ_L1CACHE},
                 {SCHEME "Core", HWLOC_OBJ_CORE},
                 {SCHEME "PU", HWLOC_OBJ_PU}};

static hwloc_topology_t host;
static struct kind kinds[COUNT_OF(all_kinds)];
static int kind_count;

hwloc_topology_t hardware_discover(bool with_devices)
{
    /* These visit every processor, X display or GPU, and add nothing that Weft uses. */
    static const char *const slow_components[] = {"x86", "gl", "opencl", "cuda", "nvml", "rsmi", "levelzero"};
    hwloc_topology_t topology;

    hwloc_topology_init(&topology);
    for (size_t i = 0; i < COUNT_OF(slow_components); i++)
        hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, slow_components[i]);
    if (with_devices) hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    hwloc_topology_load(topology);
    return topology;
}

/* A kind with fewer members is the larger one: a NUMA node may hold a package, or a package several of them. */
static void enter_kind(struct kind kind)
{
    int members = hwloc_get_nbobjs_by_type(host, kind.type), at = kind_count;

    if (members <= 0) return;
    for (; at > 0 && hwloc_get_nbobjs_by_type(host, kinds[at - 1].type) > members; at--) kinds[at] = kinds[at - 1];
    kinds[at] = kind;
    kind_count++;
}

hwloc_topology_t hardware_topology(void)
{
    if (host) return host;
    host = hardware_discover(false);
    for (size_t i = 0; i < COUNT_OF(all_kinds); i++) enter_kind(all_kinds[i]);
    return host;
}

int hardware_kind_count(void)
{
    hardware_topology();
    return kind_count;
}

const char *hardware_kind_name(int kind)
{
    return kinds[kind].name;
}

int hardware_kind_members(int kind)
{
    return hwloc_get_nbobjs_by_type(host, kinds[kind].type);
}

int hardware_find_kind(const char *name)
{
    char *bare = text_trimmed(name);
    hwloc_obj_type_t type;
    int unknown =
        hwloc_type_sscanf(bare + (strncasecmp(bare, SCHEME, strlen(SCHEME)) ? 0 : strlen(SCHEME)), &type, NULL, 0);

    free(bare);
    for (int kind = 0; !unknown && kind < hardware_kind_count(); kind++)
        if (kinds[kind].type == type) return kind;
    return -1;
}

static hwloc_cpuset_t own_binding(void)
{
    hwloc_cpuset_t binding = hwloc_bitmap_alloc_full();

    hwloc_get_cpubind(hardware_topology(), binding, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_and(binding, binding, hwloc_topology_get_topology_cpuset(host));
    return binding;
}

int hardware_instance(int kind)
{
    hwloc_cpuset_t binding = own_binding();
    hwloc_obj_t first = hwloc_get_next_obj_covering_cpuset_by_type(host, binding, kinds[kind].type, NULL);
    int instance = first && hwloc_bitmap_isincluded(binding, first->cpuset) ? (int)first->logical_index : -1;

    hwloc_bitmap_free(binding);
    return instance;
}

char *hardware_describe(hwloc_topology_t topology, hwloc_const_cpuset_t processors)
{
    if (hwloc_bitmap_isincluded(hwloc_topology_get_topology_cpuset(topology), processors))
        return memory_format("not bound");

    int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    hwloc_bitmap_t cores = hwloc_bitmap_alloc();
    char list[256];

    for (hwloc_obj_t core = NULL;
         (core = hwloc_get_next_obj_covering_cpuset_by_depth(topology, processors, depth, core));)
        hwloc_bitmap_set(cores, core->logical_index);
    hwloc_bitmap_list_snprintf(list, sizeof list, cores);

    char *text = memory_format("%s %s", hwloc_bitmap_weight(cores) == 1 ? "core" : "cores", list);
    hwloc_bitmap_free(cores);
    return text;
}

char *runtime_describe_binding(void)
{
    hwloc_cpuset_t binding = own_binding();
    char *text = hardware_describe(host, binding);

    hwloc_bitmap_free(binding);
    return text;
}
