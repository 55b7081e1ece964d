/* Making windows, asking about them, and misusing them. Needs at least two ranks. */
#include "flavors.h"

#include <dirent.h>
#include <stdint.h>

static void *attribute_of(MPI_Win win, int keyval)
{
    void *value;
    int found;

    MPI_Win_get_attr(win, keyval, &value, &found);
    EXPECT(found);
    return value;
}

static void inspect(struct test_window *window)
{
    static const int flavors[] = {MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_DYNAMIC};
    bool dynamic = window->flavor == DYNAMIC;
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Group group, world;
    int length, comparison;

    EXPECT(attribute_of(window->win, MPI_WIN_BASE) == (dynamic ? MPI_BOTTOM : window->base));
    EXPECT_EQUAL(*(MPI_Aint *)attribute_of(window->win, MPI_WIN_SIZE), dynamic ? 0 : 24);
    EXPECT_EQUAL(*(int *)attribute_of(window->win, MPI_WIN_DISP_UNIT), 1);
    EXPECT_EQUAL(*(int *)attribute_of(window->win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    if (window->flavor < COUNT_OF(flavors))
        EXPECT_EQUAL(*(int *)attribute_of(window->win, MPI_WIN_CREATE_FLAVOR), flavors[window->flavor]);

    MPI_Win_get_name(MPI_WIN_NULL, name, &length);
    EXPECT(!strcmp(name, "MPI_WIN_NULL"));
    MPI_Win_get_name(window->win, name, &length);
    EXPECT_EQUAL(length, 0);
    MPI_Win_set_name(window->win, "halo ");
    MPI_Win_get_name(window->win, name, &length);
    EXPECT(length == 4 && !strcmp(name, "halo"));

    MPI_Win_get_group(window->win, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_compare(group, world, &comparison);
    EXPECT_EQUAL(comparison, MPI_IDENT);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
}

static void windows_know_their_attributes_name_and_group(void)
{
    with_each_flavor(24, inspect);
}

static void expect_hint_after_setting(MPI_Win win, const char *key, const char *given, const char *expected)
{
    MPI_Info info = info_of(key, given);
    char value[64] = "absent";
    int length = sizeof value, found;

    MPI_Win_set_info(win, info);
    MPI_Info_free(&info);
    MPI_Win_get_info(win, &info);
    MPI_Info_get_string(info, key, &length, value, &found);
    MPI_Info_free(&info);
    if (strcmp(value, expected) != 0) FAIL("%s=%s became %s, not %s", key, given, value, expected);
}

static void hints_are_taken_as_people_type_them(void)
{
    struct test_window window = open_window(ALLOCATED, 1);

    expect_hint_after_setting(window.win, "no_locks", "perhaps", "false");
    expect_hint_after_setting(window.win, "no_locks", " TRUE ", "true");
    expect_hint_after_setting(window.win, "accumulate_ordering", "rar,,waw", "rar,raw,war,waw");
    expect_hint_after_setting(window.win, "accumulate_ordering", "WAW, rar,waw", "waw,rar");
    expect_hint_after_setting(window.win, "accumulate_ordering", "None", "none");
    expect_hint_after_setting(window.win, "accumulate_ops", "Same_Op", "same_op");
    expect_hint_after_setting(window.win, "mpi_accumulate_granularity", "1k", "1024");
    expect_hint_after_setting(window.win, "alloc_shared_noncontig", "true", "false");
    expect_hint_after_setting(window.win, "colour", "blue", "absent");
    close_window(&window);
}

static void each_target_has_its_own_unit_and_size(void)
{
    MPI_Info info = info_of("mpi_minimum_memory_alignment", "64k");
    int unit = 4 * (world_rank + 1), *base;
    MPI_Win win;

    MPI_Win_allocate(unit + 4, unit, info, MPI_COMM_WORLD, &base, &win);
    MPI_Info_free(&info);
    EXPECT_EQUAL((uintptr_t)base % 65536, 0);
    MPI_Win_fence(0, win);
    MPI_Put(&world_rank, 1, MPI_INT, next_rank(), 1, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    EXPECT_EQUAL(base[world_rank + 1], previous_rank());
    MPI_Win_free(&win);
}

/* Rank r of the node has 3r bytes. */
static void share_memory(MPI_Comm node, const char *noncontiguous)
{
    MPI_Info info = info_of("alloc_shared_noncontig", noncontiguous);
    char *own, *base, *end = NULL;
    int rank, size, unit;
    MPI_Aint bytes;
    MPI_Win win;

    MPI_Comm_rank(node, &rank);
    MPI_Comm_size(node, &size);
    MPI_Win_allocate_shared(3 * rank, 1, info, node, &own, &win);
    MPI_Info_free(&info);
    if (rank) memset(own, rank, 3 * rank);
    MPI_Win_fence(0, win);
    for (int other = 0; other < size; other++) {
        MPI_Win_shared_query(win, other, &bytes, &unit, &base);
        EXPECT(bytes == 3 * other && unit == 1);
        if (other) EXPECT(base[0] == other && base[bytes - 1] == other);
        if (other && *noncontiguous == 'f') EXPECT(base == end);
        if (!other && *noncontiguous == 't') EXPECT(!base);
        if (base) end = base + bytes;
    }
    MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &base);
    EXPECT_EQUAL(bytes, size > 1 ? 3 : 0);
    MPI_Win_free(&win);
}

static void shared_windows_are_loads_and_stores(void)
{
    MPI_Comm node;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    share_memory(node, "false");
    share_memory(node, "true");
    MPI_Comm_free(&node);
}

/* It is rank 1, whether or not this rank can reach its memory. */
static void no_rank_means_the_first_with_memory(void)
{
    for (int allocated = 0; allocated < 2; allocated++) {
        MPI_Aint size, expected_size, own_size = world_rank ? 8 : 0;
        int unit, expected_unit;
        void *base, *expected_base;
        MPI_Win win;
        long word;

        if (allocated)
            MPI_Win_allocate(own_size, 1 + world_rank, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
        else
            MPI_Win_create(&word, own_size, 1 + world_rank, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
        MPI_Win_shared_query(win, 1, &expected_size, &expected_unit, &expected_base);
        MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &base);
        EXPECT(size == expected_size && unit == 2 && base == expected_base);
        MPI_Win_free(&win);
    }
}

static int count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;

    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

static void two_thousand_windows_hold_no_descriptors(void)
{
    static MPI_Win windows[2000];
    static int *bases[COUNT_OF(windows)];
    int descriptors = count_descriptors();

    for (int i = 0; i < COUNT_OF(windows); i++)
        MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &bases[i], &windows[i]);
    EXPECT(count_descriptors() < descriptors + 10);
    for (int i = 0; i < COUNT_OF(windows); i++) {
        if (i % 100 == 99) {
            MPI_Win_fence(0, windows[i]);
            MPI_Put(&i, 1, MPI_INT, next_rank(), 0, 1, MPI_INT, windows[i]);
            MPI_Win_fence(0, windows[i]);
            EXPECT_EQUAL(*bases[i], i);
        }
        MPI_Win_free(&windows[i]);
    }
}

/* The regions are the even ints of an array, and one strided operation reaches them all. */
static void thousands_of_regions_share_pages(void)
{
    enum { REGIONS = 5000 };
    static int memory[2 * REGIONS], values[REGIONS];
    MPI_Aint own, start;
    MPI_Datatype evens;
    MPI_Win win;

    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    for (int i = 0; i < REGIONS; i++) SUCCEEDS(MPI_Win_attach(win, &memory[2 * i], sizeof(int)));
    EXPECT_ERROR(MPI_Win_attach(win, &memory[1], 5), MPI_ERR_RMA_ATTACH);
    EXPECT_ERROR(MPI_Win_detach(win, &memory[1]), MPI_ERR_BASE);
    SUCCEEDS(MPI_Win_attach(win, &memory[1], 0));
    SUCCEEDS(MPI_Win_detach(win, &memory[1]));
    MPI_Get_address(memory, &own);
    MPI_Sendrecv(&own, 1, MPI_AINT, previous_rank(), 0, &start, 1, MPI_AINT, next_rank(), 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Type_vector(REGIONS, 1, 2, MPI_INT, &evens);
    MPI_Type_commit(&evens);

    for (int attempt = 1; attempt <= 2; attempt++) {
        for (int i = 0; i < REGIONS; i++) values[i] = attempt * i;
        MPI_Win_fence(0, win);
        SUCCEEDS(MPI_Put(values, REGIONS, MPI_INT, next_rank(), start, 1, evens, win));
        EXPECT_ERROR(MPI_Win_fence(0, win), attempt == 1 ? MPI_SUCCESS : MPI_ERR_RMA_RANGE);
        for (int i = 0; i < REGIONS; i++) EXPECT(memory[2 * i] == i && memory[2 * i + 1] == 0);
        SUCCEEDS(MPI_Win_detach(win, &memory[2 * (REGIONS - attempt)]));
    }
    MPI_Type_free(&evens);
    MPI_Win_free(&win);
}

static void creation_refuses_what_cannot_be(void)
{
    MPI_Comm comm;
    MPI_Win win;
    void *base;

    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPI_Win_allocate(-1, 1, MPI_INFO_NULL, comm, &base, &win), MPI_ERR_SIZE);
    EXPECT_ERROR(MPI_Win_allocate(8, 0, MPI_INFO_NULL, comm, &base, &win), MPI_ERR_DISP);
    EXPECT_ERROR(MPI_Win_create(NULL, 8, 1, MPI_INFO_NULL, comm, &win), MPI_ERR_BASE);
    EXPECT_ERROR(MPI_Win_allocate(world_rank == 1 ? 1L << 50 : 8, 1, MPI_INFO_NULL, comm, &base, &win), MPI_ERR_NO_MEM);
    EXPECT_ERROR(MPI_Win_allocate(INTPTR_MAX, 1, MPI_INFO_NULL, comm, &base, &win), MPI_ERR_NO_MEM);
    EXPECT(win == MPI_WIN_NULL);
    if (!is_one_node())
        EXPECT_ERROR(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, comm, &base, &win), MPI_ERR_RMA_SHARED);
    MPI_Comm_free(&comm);
}

enum { WINDOW_BYTES = 128 * 1024 };

/* A dynamic window's target reports it, and so the error may come only with the flush. */
#define EXPECT_OUT_OF_RANGE(call)                                              \
    do {                                                                       \
        int err = call;                                                        \
        if (!err && window->flavor == DYNAMIC) err = MPI_Win_flush(rank, win); \
        EXPECT_ERROR(err, MPI_ERR_RMA_RANGE);                                  \
    } while (0)

static void reach_outside_of(struct test_window *window, int rank)
{
    static char ones[WINDOW_BYTES + 1];
    MPI_Win win = window->win;
    MPI_Aint start = window->starts[rank], end = start + WINDOW_BYTES;
    long value = 1, result = 2;
    MPI_Datatype backwards;

    memset(ones, 1, sizeof ones);
    MPI_Type_vector(2, 1, -1, MPI_INT, &backwards);
    MPI_Type_commit(&backwards);
    EXPECT_OUT_OF_RANGE(MPI_Put(&value, 1, MPI_LONG, rank, end - 7, 1, MPI_LONG, win));
    EXPECT_OUT_OF_RANGE(MPI_Put(&value, 1, MPI_LONG, rank, start - 1, 1, MPI_LONG, win));
    EXPECT_OUT_OF_RANGE(MPI_Put(&value, 1, MPI_LONG, rank, INTPTR_MAX - 3, 1, MPI_LONG, win));
    EXPECT_OUT_OF_RANGE(MPI_Put(ones, 2, MPI_INT, rank, start, 1, backwards, win));
    EXPECT_OUT_OF_RANGE(MPI_Put(ones, sizeof ones, MPI_CHAR, rank, start, sizeof ones, MPI_CHAR, win));
    EXPECT_OUT_OF_RANGE(MPI_Accumulate(ones, sizeof ones, MPI_BYTE, rank, start, sizeof ones, MPI_BYTE, MPI_BOR, win));
    EXPECT_OUT_OF_RANGE(MPI_Get(&result, 1, MPI_LONG, rank, end, 1, MPI_LONG, win));
    EXPECT_OUT_OF_RANGE(MPI_Fetch_and_op(&value, &result, MPI_LONG, rank, end, MPI_SUM, win));
    EXPECT_OUT_OF_RANGE(MPI_Compare_and_swap(&value, &value, &result, MPI_LONG, rank, end, win));
    EXPECT_EQUAL(result, 2);
    MPI_Type_free(&backwards);
}

static void reach_outside(struct test_window *window)
{
    MPI_Win_set_errhandler(window->win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, window->win);
    reach_outside_of(window, world_rank);
    reach_outside_of(window, next_rank());
    SUCCEEDS(MPI_Win_unlock_all(window->win));
    settle(window);
    for (int i = 0; i < WINDOW_BYTES; i++) EXPECT_EQUAL(((char *)window->base)[i], 0);
}

static void an_access_out_of_range_touches_nothing(void)
{
    with_each_flavor(WINDOW_BYTES, reach_outside);
}

#define EXPECT_OUT_OF_STEP(call) EXPECT_ERROR(call, MPI_ERR_RMA_SYNC)

static void misuse_epochs(struct test_window *window)
{
    MPI_Win win = window->win;
    MPI_Group self = group_of(1, &world_rank);
    int rank = next_rank(), value = 0, result;
    MPI_Aint at = window->starts[rank];

    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    EXPECT_OUT_OF_STEP(MPI_Put(&value, 1, MPI_INT, rank, at, 1, MPI_INT, win));
    EXPECT_OUT_OF_STEP(MPI_Fetch_and_op(&value, &result, MPI_INT, rank, at, MPI_SUM, win));
    EXPECT_OUT_OF_STEP(MPI_Win_unlock(rank, win));
    EXPECT_OUT_OF_STEP(MPI_Win_unlock_all(win));
    EXPECT_OUT_OF_STEP(MPI_Win_flush(rank, win));
    EXPECT_OUT_OF_STEP(MPI_Win_flush_all(win));
    EXPECT_OUT_OF_STEP(MPI_Win_complete(win));
    EXPECT_OUT_OF_STEP(MPI_Win_wait(win));

    SUCCEEDS(MPI_Win_lock(MPI_LOCK_SHARED, world_rank, 0, win));
    EXPECT_OUT_OF_STEP(MPI_Get(&result, 1, MPI_INT, rank, at, 1, MPI_INT, win));
    EXPECT_OUT_OF_STEP(MPI_Win_lock(MPI_LOCK_SHARED, world_rank, 0, win));
    EXPECT_OUT_OF_STEP(MPI_Win_lock_all(0, win));
    EXPECT_OUT_OF_STEP(MPI_Win_start(self, 0, win));
    EXPECT_OUT_OF_STEP(MPI_Win_fence(0, win));
    EXPECT_OUT_OF_STEP(MPI_Win_free(&win));
    SUCCEEDS(MPI_Win_unlock(world_rank, win));

    SUCCEEDS(MPI_Win_post(self, 0, win));
    EXPECT_OUT_OF_STEP(MPI_Win_post(self, 0, win));
    EXPECT_OUT_OF_STEP(MPI_Win_free(&win));
    SUCCEEDS(MPI_Win_start(self, 0, win));
    EXPECT_OUT_OF_STEP(MPI_Put(&value, 1, MPI_INT, rank, at, 1, MPI_INT, win));
    SUCCEEDS(MPI_Win_complete(win));
    SUCCEEDS(MPI_Win_wait(win));

    SUCCEEDS(MPI_Win_fence(0, win));
    SUCCEEDS(MPI_Put(&value, 1, MPI_INT, rank, at, 1, MPI_INT, win));
    EXPECT_OUT_OF_STEP(MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win));
    EXPECT_OUT_OF_STEP(MPI_Win_fence(MPI_MODE_NOPRECEDE, win));
    SUCCEEDS(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    EXPECT_OUT_OF_STEP(MPI_Put(&value, 1, MPI_INT, rank, at, 1, MPI_INT, win));
    MPI_Group_free(&self);
}

static void calls_outside_their_epoch_are_refused(void)
{
    with_each_flavor(sizeof(int), misuse_epochs);
}

static void keep_the_second(void *in, void *inout, int *count, MPI_Datatype *type)
{
}

static void bad_arguments_are_refused(void)
{
    struct test_window window = open_window(ALLOCATED, 64);
    MPI_Win win = window.win;
    double real = 0, result;
    MPI_Op own;

    MPI_Op_create(keep_the_second, false, &own);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPI_Win_lock(0, 0, 0, win), MPI_ERR_LOCKTYPE);
    EXPECT_ERROR(MPI_Win_lock(MPI_LOCK_SHARED, world_size, 0, win), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Win_lock_all(MPI_MODE_NOPUT, win), MPI_ERR_ASSERT);
    EXPECT_ERROR(MPI_Win_start(MPI_GROUP_NULL, 0, win), MPI_ERR_GROUP);
    EXPECT_ERROR(MPI_Win_attach(win, &real, 8), MPI_ERR_RMA_FLAVOR);
    MPI_Win_lock_all(0, win);
    EXPECT_ERROR(MPI_Put(&real, 1, MPI_DOUBLE, -7, 0, 1, MPI_DOUBLE, win), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Put(NULL, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, win), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Put(&real, -1, MPI_DOUBLE, 0, 0, -1, MPI_DOUBLE, win), MPI_ERR_COUNT);
    EXPECT_ERROR(MPI_Put(&real, 1, MPI_DOUBLE, 0, 0, 1, MPI_FLOAT, win), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Get(&real, 1, MPI_DOUBLE, 0, 0, 2, MPI_DOUBLE, win), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Accumulate(&real, 1, MPI_DOUBLE, 0, 0, 1, MPI_LONG, MPI_SUM, win), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Accumulate(&real, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, MPI_BOR, win), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Accumulate(&real, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, MPI_NO_OP, win), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Fetch_and_op(&real, &result, MPI_DOUBLE, 0, 0, own, win), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Fetch_and_op(&real, &result, MPI_LONG, 0, 0, MPI_OP_NULL, win), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Compare_and_swap(&real, &real, &result, MPI_DOUBLE, 0, 0, win), MPI_ERR_TYPE);
    SUCCEEDS(MPI_Win_unlock_all(win));
    MPI_Op_free(&own);
    close_window(&window);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(windows_know_their_attributes_name_and_group),
          CASE(hints_are_taken_as_people_type_them), CASE(each_target_has_its_own_unit_and_size),
          CASE(shared_windows_are_loads_and_stores), CASE(no_rank_means_the_first_with_memory),
          CASE(two_thousand_windows_hold_no_descriptors), CASE(thousands_of_regions_share_pages),
          CASE(creation_refuses_what_cannot_be), CASE(an_access_out_of_range_touches_nothing),
          CASE(calls_outside_their_epoch_are_refused), CASE(bad_arguments_are_refused))
