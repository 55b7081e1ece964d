#include "coll/branches.h"

#include "base/memory.h"
#include "coll/tree.h"

#include <hwloc/glibc-sched.h>

/* The smallest part of the hardware that holds all of a binding. */
static hwloc_obj_t home_of(hwloc_topology_t hardware, const cpu_set_t *binding)
{
    hwloc_cpuset_t processors = hwloc_bitmap_alloc();

    hwloc_cpuset_from_glibc_sched_affinity(hardware, processors, binding, sizeof *binding);

    hwloc_obj_t home = hwloc_get_obj_covering_cpuset(hardware, processors);
    hwloc_bitmap_free(processors);
    return home ? home : hwloc_get_root_obj(hardware);
}

/* Makes a heap of the ranks that have reached the same part as `first`, which alone goes on to the part above. */
static void join_part(hwloc_obj_t *reached, int first, int size, int *heap, int16_t *parents)
{
    int count = 1;

    heap[0] = first;
    for (int rank = first + 1; rank < size; rank++) {
        if (reached[rank] != reached[first]) continue;
        parents[rank] = (int16_t)heap[(count - 1) / BRANCHES];
        heap[count++] = rank;
        reached[rank] = NULL;
    }
    reached[first] = reached[first]->parent;
}

void branches_by_hardware(hwloc_topology_t hardware, const cpu_set_t *bindings, int size, int16_t *parents)
{
    hwloc_obj_t *reached = NEW_ARRAY(hwloc_obj_t, size);
    int *heap = NEW_ARRAY(int, size);

    parents[0] = 0;
    for (int rank = 0; rank < size; rank++) reached[rank] = home_of(hardware, &bindings[rank]);
    for (int depth = hwloc_topology_get_depth(hardware) - 1; depth >= 0; depth--)
        for (int rank = 0; rank < size; rank++)
            if (reached[rank] && reached[rank]->depth == depth) join_part(reached, rank, size, heap, parents);
    free(reached);
    free(heap);
}

static void share_out(struct tree tree, int begin, int end, int depth, int owner, int16_t *parents, int16_t *ends)
{
    if (begin != owner && (depth % 2 == 0 || end - begin == 1)) {
        parents[begin] = (int16_t)owner;
        ends[begin] = (int16_t)end;
        owner = begin;
    }
    if (end - begin == 1) return;

    int middle = tree_split(tree, begin, end);
    share_out(tree, begin, middle, depth + 1, owner, parents, ends);
    share_out(tree, middle, end, depth + 1, owner, parents, ends);
}

void branches_by_rank(int size, int16_t *parents, int16_t *ends)
{
    parents[0] = 0;
    ends[0] = (int16_t)size;
    share_out(tree_of(size), 0, size, 0, 0, parents, ends);
}
