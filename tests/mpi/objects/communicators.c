#include "membership.h"

#include <stdlib.h>
#include <string.h>

/* Gives each rank a different lowest free context id, until they are freed. */
static MPI_Comm padding[MOST_RANKS];

static void skew_contexts(void)
{
    for (int i = 0; i < world_rank; i++) MPI_Comm_dup(MPI_COMM_SELF, &padding[i]);
}

static void unskew_contexts(void)
{
    for (int i = 0; i < world_rank; i++) MPI_Comm_free(&padding[i]);
}

static void expect_range_and_free(MPI_Comm comm, int first, int stride, int count)
{
    expect_range(comm, world_rank, first, stride, count);
    MPI_Comm_free(&comm);
}

static void duplicates_do_not_mix(void)
{
    MPI_Comm copies[3];
    MPI_Request requests[3];
    int next = (world_rank + 1) % world_size, values[] = {0, 1, 2}, value, result;

    MPI_Comm_dup(MPI_COMM_WORLD, &copies[0]);
    skew_contexts();
    MPI_Comm_idup(copies[0], &copies[1], &requests[0]);
    MPI_Comm_dup(copies[0], &copies[2]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    for (int i = 0; i < 3; i++) MPI_Isend(&values[i], 1, MPI_INT, next, 0, copies[i], &requests[i]);
    for (int i = 2; i >= 0; i--) {
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, copies[i], MPI_STATUS_IGNORE);
        EXPECT_EQUAL(value, i);
    }
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_compare(copies[1], MPI_COMM_WORLD, &result);
    EXPECT_EQUAL(result, MPI_CONGRUENT);
    for (int i = 0; i < 3; i++) expect_range_and_free(copies[i], 0, 1, world_size);
    unskew_contexts();
}

/* Each split is of the whole world, and the parts stay alive, so the ranks' context ids drift apart. */
static void splits_follow_the_model(void)
{
    enum { TRIALS = 12, KEYS = 3 };
    MPI_Comm parts[TRIALS];
    uint64_t seed = 7;

    for (int trial = 0; trial < TRIALS; trial++) {
        int colours[MOST_RANKS], keys[MOST_RANKS], expected[MOST_RANKS], count = 0;
        for (int rank = 0; rank < world_size; rank++) {
            colours[rank] = random_below(&seed, 4) ? random_below(&seed, 2) : MPI_UNDEFINED;
            keys[rank] = random_below(&seed, KEYS);
        }
        for (int key = 0; key < KEYS; key++)
            for (int rank = 0; rank < world_size; rank++)
                if (colours[rank] == colours[world_rank] && keys[rank] == key) expected[count++] = rank;
        MPI_Comm_split(MPI_COMM_WORLD, colours[world_rank], (keys[world_rank] - 1) * INT32_MAX, &parts[trial]);
        EXPECT_EQUAL(parts[trial] == MPI_COMM_NULL, colours[world_rank] == MPI_UNDEFINED);
        if (parts[trial] != MPI_COMM_NULL) expect_members(parts[trial], world_rank, expected, count);
    }
    for (int trial = 0; trial < TRIALS; trial++)
        if (parts[trial] != MPI_COMM_NULL) MPI_Comm_free(&parts[trial]);
}

static MPI_Group world_range(int first, int last, int stride)
{
    MPI_Group world, group;

    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_range_incl(world, 1, (int[][3]){{first, last, stride}}, &group);
    MPI_Group_free(&world);
    return group;
}

static void groups_become_communicators(void)
{
    int parity = world_rank % 2, count = count_with_parity(parity), top = parity + 2 * (count - 1);
    MPI_Group group = world_range(top, 0, -2);
    MPI_Comm comms[3];

    skew_contexts();
    MPI_Comm_create(MPI_COMM_WORLD, group, &comms[0]);
    MPI_Comm_create_group(MPI_COMM_WORLD, group, 5, &comms[1]);
    MPI_Comm_create_from_group(group, "parity", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comms[2]);
    for (int i = 0; i < 3; i++) expect_range_and_free(comms[i], top, -2, count);
    MPI_Comm_create_group(MPI_COMM_WORLD, MPI_GROUP_EMPTY, 5, &comms[0]);
    EXPECT(comms[0] == MPI_COMM_NULL);
    MPI_Group_free(&group);
    unskew_contexts();
}

static MPI_Comm evens_with_odds(void)
{
    MPI_Comm half, inter;

    MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - world_rank % 2, 9, &inter);
    MPI_Comm_free(&half);
    return inter;
}

static void intercommunicators_have_children(void)
{
    int other = 1 - world_rank % 2, count = count_with_parity(other);
    MPI_Comm child;
    MPI_Request request;
    MPI_Group group = world_range(world_rank % 2, world_rank % 2, 1);

    skew_contexts();

    MPI_Comm inter = evens_with_odds();
    MPI_Comm_dup(inter, &child);
    expect_range_and_free(child, other, 2, count);
    MPI_Comm_idup(inter, &child, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_range_and_free(child, other, 2, count);
    MPI_Comm_split(inter, 0, -world_rank, &child);
    expect_range_and_free(child, other + 2 * (count - 1), -2, count);
    MPI_Comm_split(inter, other, 0, &child);
    EXPECT(child == MPI_COMM_NULL);
    MPI_Comm_create(inter, group, &child);
    EXPECT_EQUAL(child != MPI_COMM_NULL, world_rank < 2);
    if (child != MPI_COMM_NULL) expect_range_and_free(child, other, 1, 1);
    expect_range_and_free(inter, other, 2, count);
    MPI_Group_free(&group);
    unskew_contexts();
}

static void merging_puts_the_high_group_last(void)
{
    MPI_Comm inter = evens_with_odds(), merged;

    for (int high_parity = -1; high_parity < 2; high_parity++) {
        int expected[MOST_RANKS], count = 0, first = high_parity == 0;
        for (int rank = first; rank < world_size; rank += 2) expected[count++] = rank;
        for (int rank = 1 - first; rank < world_size; rank += 2) expected[count++] = rank;
        MPI_Intercomm_merge(inter, world_rank % 2 == high_parity, &merged);
        expect_members(merged, world_rank, expected, count);
        MPI_Comm_free(&merged);
    }
    MPI_Comm_free(&inter);
}

static void a_leaders_error_reaches_its_group(void)
{
    MPI_Comm comm, inter;

    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPI_Intercomm_create(comm, 0, MPI_COMM_WORLD, world_size, 0, &inter), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Intercomm_create(comm, 0, MPI_COMM_WORLD, 1, 0, &inter), MPI_ERR_RANK);
    EXPECT(inter == MPI_COMM_NULL);
    MPI_Comm_free(&comm);
}

static MPI_Comm split_by(int type, const char *key, const char *value)
{
    MPI_Info info = info_with(key, value);
    MPI_Comm part;

    MPI_Comm_split_type(MPI_COMM_WORLD, type, 0, info, &part);
    MPI_Info_free(&info);
    return part;
}

/* The ranks of this node, which the launchers deal out in blocks or in turns. */
static void find_node(int *first, int *stride, int *count)
{
    const char *setting = getenv("WEFT_NODE_SIZE");
    int node_size = setting ? (int)strtol(setting, NULL, 10) : world_size, length;
    char own[MPI_MAX_PROCESSOR_NAME] = "", (*hosts)[sizeof own] = calloc(world_size, sizeof own);

    MPI_Get_processor_name(own, &length);
    MPI_Allgather(own, sizeof own, MPI_CHAR, hosts, sizeof own, MPI_CHAR, MPI_COMM_WORLD);
    for (int rank = 0; rank < world_size; rank++) {
        if (strcmp(hosts[rank], own) != 0 || rank / node_size != world_rank / node_size) continue;
        if (*count == 0) *first = rank;
        if (*count == 1) *stride = rank - *first;
        ++*count;
    }
    free(hosts);
}

static void resources_divide_the_world(void)
{
    const char *key = "mpi_hw_resource_type";
    int first = 0, stride = 1, count = 0;

    find_node(&first, &stride, &count);
    expect_range_and_free(split_by(MPI_COMM_TYPE_SHARED, "unknown", "hint"), first, stride, count);
    expect_range_and_free(split_by(MPI_COMM_TYPE_HW_GUIDED, key, "mpi_shared_memory"), first, stride, count);
    expect_range_and_free(split_by(MPI_COMM_TYPE_RESOURCE_GUIDED, key, "hwloc://Machine"), first, stride, count);
    expect_range_and_free(split_by(MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_pset_name", "mpi://WORLD"), 0, 1, world_size);
    expect_range_and_free(split_by(MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_pset_name", "mpi://SELF"), world_rank, 1, 1);
    EXPECT(split_by(MPI_COMM_TYPE_HW_GUIDED, key, "abacus") == MPI_COMM_NULL);
    if (count < world_size) expect_range_and_free(split_by(MPI_COMM_TYPE_HW_UNGUIDED, "a", "b"), first, stride, count);

    MPI_Comm part = split_by(world_rank ? MPI_UNDEFINED : MPI_COMM_TYPE_SHARED, "a", "b");
    EXPECT_EQUAL(part == MPI_COMM_NULL, world_rank != 0);
    if (!world_rank) expect_range_and_free(part, 0, 1, 1);
}

static void resources_divide_an_intercommunicator(void)
{
    int first = 0, stride = 1, count = 0, expected[MOST_RANKS], others = 0;
    MPI_Comm inter = evens_with_odds(), part;

    find_node(&first, &stride, &count);
    for (int rank = first; rank < first + count * stride; rank += stride)
        if (rank % 2 != world_rank % 2) expected[others++] = rank;
    MPI_Comm_split_type(inter, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &part);
    EXPECT_EQUAL(part != MPI_COMM_NULL, others > 0);
    if (others) {
        expect_members(part, world_rank, expected, others);
        MPI_Comm_free(&part);
    }
    MPI_Comm_free(&inter);
}

static void expect_hint(MPI_Comm comm, const char *key, const char *value)
{
    MPI_Info used;

    MPI_Comm_get_info(comm, &used);
    EXPECT_TEXT(value_of(used, key), value);
    MPI_Info_free(&used);
}

static void hints_and_names_are_not_inherited(void)
{
    MPI_Info info = info_with("mpi_assert_no_any_tag", " TRUE ");
    MPI_Comm comm, child;
    char name[MPI_MAX_OBJECT_NAME];
    int length;

    MPI_Info_set(info, "unknown", "hint");
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm);
    MPI_Comm_set_name(comm, " rows  ");
    MPI_Comm_dup(comm, &child);
    expect_hint(comm, "mpi_assert_no_any_tag", "true");
    expect_hint(comm, "unknown", "(unset)");
    expect_hint(child, "mpi_assert_no_any_tag", "false");
    expect_hint(child, "mpi_memory_alloc_kinds", "mpi,system");
    MPI_Comm_get_name(comm, name, &length);
    EXPECT_TEXT(name, " rows");
    MPI_Comm_get_name(MPI_COMM_NULL, name, &length);
    EXPECT_TEXT(name, "MPI_COMM_NULL");
    MPI_Comm_get_name(child, name, &length);
    EXPECT_EQUAL(length, 0);
    MPI_Comm_free(&child);
    MPI_Comm_free(&comm);
    MPI_Info_free(&info);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(duplicates_do_not_mix), CASE(splits_follow_the_model),
          CASE(groups_become_communicators), CASE(intercommunicators_have_children),
          CASE(merging_puts_the_high_group_last), CASE(a_leaders_error_reaches_its_group),
          CASE(resources_divide_the_world), CASE(resources_divide_an_intercommunicator),
          CASE(hints_and_names_are_not_inherited))
