/* Windows of every flavour behind one face, with displacements in bytes. */
#pragma once

#include "support/expect.h"

#include <stdlib.h>
#include <string.h>

#define SUCCEEDS(call) EXPECT_ERROR(call, MPI_SUCCESS)
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

enum flavor {
    ALLOCATED,
    CREATED,
    DYNAMIC,
    SHARED,
    HINTED /* allocated, and fit for the provider's atomics */,
    FLAVORS
};

struct test_window {
    MPI_Win win;
    enum flavor flavor;
    void *base;
    MPI_Aint *starts; /* the displacement of each rank's first byte */
};

static inline bool is_one_node(void)
{
    MPI_Comm node;
    int size;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &size);
    MPI_Comm_free(&node);
    return size == world_size;
}

static inline MPI_Info info_of(const char *key, const char *value)
{
    MPI_Info info;

    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

/* The memory is zeroed. Across nodes, where SHARED cannot be had, it is allocated. */
static inline struct test_window open_window(enum flavor flavor, MPI_Aint bytes)
{
    struct test_window window = {.flavor = flavor, .starts = calloc(world_size, sizeof(MPI_Aint))};
    MPI_Info info = info_of("acc_single_intrinsic", flavor == HINTED ? "true" : "false");
    MPI_Aint start = 0;

    if (flavor == CREATED || flavor == DYNAMIC) window.base = malloc(bytes);
    if (flavor == CREATED) {
        MPI_Win_create(window.base, bytes, 1, info, MPI_COMM_WORLD, &window.win);
    } else if (flavor == DYNAMIC) {
        MPI_Win_create_dynamic(info, MPI_COMM_WORLD, &window.win);
        MPI_Win_attach(window.win, window.base, bytes);
        MPI_Get_address(window.base, &start);
    } else if (flavor == SHARED && is_one_node()) {
        MPI_Win_allocate_shared(bytes, 1, info, MPI_COMM_WORLD, &window.base, &window.win);
    } else {
        MPI_Win_allocate(bytes, 1, info, MPI_COMM_WORLD, &window.base, &window.win);
    }
    MPI_Info_free(&info);
    memset(window.base, 0, bytes);
    MPI_Allgather(&start, 1, MPI_AINT, window.starts, 1, MPI_AINT, MPI_COMM_WORLD);
    return window;
}

static inline void close_window(struct test_window *window)
{
    SUCCEEDS(MPI_Win_free(&window->win));
    EXPECT(window->win == MPI_WIN_NULL);
    if (window->flavor == CREATED || window->flavor == DYNAMIC) free(window->base);
    free(window->starts);
}

static inline void with_each_flavor(MPI_Aint bytes, void (*test)(struct test_window *))
{
    for (enum flavor flavor = 0; flavor < FLAVORS; flavor++) {
        struct test_window window = open_window(flavor, bytes);

        test(&window);
        close_window(&window);
    }
}

/* After this, all that any rank completed before it can be loaded from the local window. */
static inline void settle(struct test_window *window)
{
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(window->win);
}

static inline int next_rank(void)
{
    return (world_rank + 1) % world_size;
}

static inline int previous_rank(void)
{
    return (world_rank + world_size - 1) % world_size;
}

static inline MPI_Group group_of(int count, const int *ranks)
{
    MPI_Group world, group;

    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, count, ranks, &group);
    MPI_Group_free(&world);
    return group;
}
