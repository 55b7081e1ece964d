/* Sessions before, during and after the world model. */
#include "membership.h"

#include <stdio.h>

static void expect_halves_meet(MPI_Group world)
{
    int parity = world_rank % 2;
    MPI_Group own, other;
    MPI_Comm inter;

    MPI_Group_range_incl(world, 1, (int[][3]){{parity, world_size - 1, 2}}, &own);
    MPI_Group_difference(world, own, &other);
    MPI_Intercomm_create_from_groups(own, 1, other, 1, "halves", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &inter);
    expect_range(inter, world_rank, 1 - parity, 2, count_with_parity(1 - parity));
    MPI_Comm_disconnect(&inter);
    MPI_Group_free(&own);
    MPI_Group_free(&other);
}

static void expect_sets(MPI_Session session)
{
    char name[8];
    int count, capacity = sizeof name;
    MPI_Group group;
    MPI_Info info;

    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    EXPECT(count >= 2);
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &capacity, name);
    EXPECT(capacity == sizeof "mpi://WORLD" && !strcmp(name, "mpi://W"));
    MPI_Session_get_pset_info(session, "mpi://self", &info);
    EXPECT_TEXT(value_of(info, "mpi_size"), "1");
    MPI_Info_free(&info);
    EXPECT_ERROR(MPI_Group_from_session_pset(session, "mpi://MOON", &group), MPI_ERR_ARG);
}

static void use_a_session(void)
{
    MPI_Info info = info_with("thread_level", "mpi_thread_serialized");
    MPI_Session session;
    MPI_Group world;
    MPI_Comm comm;

    MPI_Info_set(info, "mpi_memory_alloc_kinds", "cuda:device, mpi:alloc_mem,system");
    EXPECT_EQUAL(MPI_Session_init(info, MPI_ERRORS_RETURN, &session), MPI_SUCCESS);
    MPI_Info_free(&info);
    MPI_Session_get_info(session, &info);
    EXPECT_TEXT(value_of(info, "thread_level"), "MPI_THREAD_SERIALIZED");
    EXPECT_TEXT(value_of(info, "mpi_memory_alloc_kinds"), "mpi:alloc_mem,system,mpi");
    MPI_Info_free(&info);
    expect_sets(session);

    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_rank(world, &world_rank);
    MPI_Group_size(world, &world_size);
    EXPECT_ERROR(MPI_Comm_create_from_group(MPI_GROUP_NULL, "", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm),
                 MPI_ERR_GROUP);
    MPI_Comm_create_from_group(world, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    expect_range(comm, world_rank, 0, 1, world_size);
    expect_halves_meet(world);
    MPI_Comm_free(&comm);
    MPI_Group_free(&world);
    EXPECT_EQUAL(MPI_Session_finalize(&session), MPI_SUCCESS);
}

static void expect_world_state(int initialized, int finalized)
{
    int flag;

    MPI_Initialized(&flag);
    EXPECT_EQUAL(flag, initialized);
    MPI_Finalized(&flag);
    EXPECT_EQUAL(flag, finalized);
}

static int use_the_world_last(MPI_Comm comm, int keyval, void *value, void *called)
{
    expect_world_state(true, false);
    expect_range(MPI_COMM_WORLD, world_rank, 0, 1, world_size);
    *(bool *)called = true;
    return MPI_SUCCESS;
}

int main(void)
{
    MPI_Info info = info_with("thread_level", "many");
    MPI_Session session;
    bool called = false;
    int keyval;

    EXPECT_ERROR(MPI_Session_init(info, MPI_ERRORS_RETURN, &session), MPI_ERR_INFO_VALUE);
    MPI_Info_free(&info);
    use_a_session();
    use_a_session();
    expect_world_state(false, false);

    MPI_Init(NULL, NULL);
    use_a_session();
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, use_the_world_last, &keyval, &called);
    MPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
    MPI_Comm_free_keyval(&keyval);
    MPI_Finalize();
    EXPECT(called);

    use_a_session();
    expect_world_state(true, true);
    if (world_rank == 0) puts("passed");
    return 0;
}
