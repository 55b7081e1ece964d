/* survivors [SCENE...]: in each scene the last rank dies, and the others go on to the next with a communicator of their
 * own. It needs two ranks more than it has scenes, and four in `two_groups`. */
#include "support/expect.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LONG = 200000 };

static MPI_Comm comm, living;
static int rank, size, victim, data[LONG];
static char *program;

/* No survivor is still in an earlier call, which might fail. */
static void lose_last_rank_of(MPI_Comm of)
{
    int own, count;

    MPI_Comm_rank(of, &own);
    MPI_Comm_size(of, &count);
    if (own < count - 1) MPI_Send(NULL, 0, MPI_INT, count - 1, 99, of);
    for (int other = 0; own == count - 1 && other < own; other++)
        MPI_Recv(NULL, 0, MPI_INT, other, 99, of, MPI_STATUS_IGNORE);
    if (own == count - 1) raise(SIGKILL);
}

static void expect_only_victim(MPI_Group failed)
{
    MPI_Group all;
    int count, translated;

    MPI_Comm_group(comm, &all);
    MPI_Group_size(failed, &count);
    EXPECT_EQUAL(count, 1);
    MPI_Group_translate_ranks(failed, 1, (int[]){0}, all, &translated);
    EXPECT_EQUAL(translated, victim);
    MPI_Group_free(&all);
    MPI_Group_free(&failed);
}

static void wildcards(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Group failed;
    int values[2], flag, index, next = (rank + 1) % victim;

    MPI_Irecv(&values[0], 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &requests[0]);
    MPI_Recv_init(&values[1], 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[1]);
    MPI_Start(&requests[1]);
    lose_last_rank_of(comm);
    EXPECT_EQUAL(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED_PENDING);
    EXPECT_EQUAL(MPI_Test(&requests[1], &flag, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED_PENDING);
    EXPECT(!flag);
    EXPECT_EQUAL(MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED_PENDING);
    EXPECT_EQUAL(index, 0);
    EXPECT_EQUAL(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
    EXPECT_EQUAL(statuses[1].MPI_ERROR, MPIX_ERR_PROC_FAILED_PENDING);
    EXPECT_EQUAL(MPI_Waitsome(2, requests, &index, (int[2]){0}, statuses), MPI_ERR_IN_STATUS);
    EXPECT_EQUAL(index, 2);
    EXPECT_EQUAL(MPI_Testall(2, requests, &flag, statuses), MPI_ERR_IN_STATUS);
    EXPECT_EQUAL(MPI_Recv(data, 1, MPI_INT, MPI_ANY_SOURCE, 2, comm, MPI_STATUS_IGNORE), MPI_ERR_PROC_ABORTED);
    EXPECT_EQUAL(MPI_Probe(MPI_ANY_SOURCE, 2, comm, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    EXPECT_EQUAL(MPI_Sendrecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 2, data, 1, MPI_INT, MPI_ANY_SOURCE, 2, comm, statuses),
                 MPIX_ERR_PROC_FAILED);

    MPIX_Comm_failure_get_acked(comm, &failed);
    EXPECT(failed == MPI_GROUP_EMPTY);
    MPIX_Comm_get_failed(comm, &failed);
    expect_only_victim(failed);
    MPIX_Comm_failure_ack(comm);
    MPIX_Comm_failure_get_acked(comm, &failed);
    expect_only_victim(failed);
    MPI_Barrier(living);
    for (int tag = 0; tag < 2; tag++) MPI_Send(&next, 1, MPI_INT, next, tag, comm);
    EXPECT_EQUAL(MPI_Waitall(2, requests, statuses), MPI_SUCCESS);
    EXPECT(values[0] == rank && values[1] == rank);
    MPI_Request_free(&requests[1]);
}

static void agreeing(void)
{
    MPI_Group failed;
    int count;

    lose_last_rank_of(comm);
    for (int acknowledging = 0; acknowledging <= victim; acknowledging++) {
        int flag = ~(1 << rank);

        EXPECT_EQUAL(MPIX_Comm_agree(comm, &flag), acknowledging < victim ? MPIX_ERR_PROC_FAILED : MPI_SUCCESS);
        EXPECT_EQUAL(flag, ~((1 << victim) - 1));
        MPIX_Comm_get_failed(comm, &failed);
        expect_only_victim(failed);
        MPIX_Comm_ack_failed(comm, rank == acknowledging, &count);
        EXPECT_EQUAL(count, rank <= acknowledging);
    }
}

/* Rank 0 stays outside MPI until rank 1 has come back from every call. */
static void deserting(void)
{
    MPI_Comm twins[3], made;
    MPI_Request requests[3];
    MPI_Group all;

    for (int i = 0; i < 3; i++) MPI_Comm_dup(comm, &twins[i]);
    for (int i = 0; i < 40; i++) MPI_Barrier(twins[0]);
    MPI_Comm_group(comm, &all);
    lose_last_rank_of(comm);
    while (!rank && unlink("returned")) usleep(1000);
    if (rank) {
        MPI_Igather(data, LONG / size, MPI_INT, NULL, 0, MPI_INT, 0, twins[1], &requests[0]);
        MPI_Comm_idup(twins[2], &made, &requests[1]);
        EXPECT_EQUAL(MPI_Allreduce(MPI_IN_PLACE, &(int){1}, 1, MPI_INT, MPI_SUM, twins[0]), MPIX_ERR_PROC_FAILED);
        EXPECT_EQUAL(MPI_Wait(&requests[1], MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
        MPI_Comm_free(&made);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
        EXPECT_EQUAL(MPI_Comm_split(comm, rank % 2, 0, &made), MPIX_ERR_PROC_FAILED);
        EXPECT_EQUAL(MPI_Comm_create_group(comm, all, 0, &made), MPIX_ERR_PROC_FAILED);
    }
    if (rank == 1) close(creat("returned", 0600));
    MPI_Group_free(&all);
    for (int i = 0; i < 3; i++) MPI_Comm_free(&twins[i]);
}

/* The first two ranks are a group that loses nobody. */
static void two_groups(void)
{
    MPI_Comm half, inter, other;
    int is_first = rank < 2, flag = is_first ? 3 : 6, count;

    MPI_Comm_split(comm, is_first, 0, &half);
    MPI_Intercomm_create(half, 0, comm, is_first ? 2 : 0, 0, &inter);
    lose_last_rank_of(comm);
    EXPECT_EQUAL(MPI_Intercomm_create(half, 0, comm, is_first ? 2 : 0, 0, &other), MPIX_ERR_PROC_FAILED);
    EXPECT_EQUAL(MPI_Intercomm_merge(inter, is_first, &other), MPIX_ERR_PROC_FAILED);
    EXPECT_EQUAL(MPIX_Comm_agree(inter, &flag), MPIX_ERR_PROC_FAILED);
    EXPECT_EQUAL(flag, is_first ? 6 : 3);
    EXPECT_EQUAL(MPIX_Comm_shrink(inter, &other), MPI_SUCCESS);
    EXPECT_EQUAL(MPI_Allreduce(&(int){1}, &count, 1, MPI_INT, MPI_SUM, other), MPI_SUCCESS);
    EXPECT_EQUAL(count, is_first ? victim - 2 : 2);
    MPI_Comm_free(&other);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

/* The test takes the victim's node off the network. */
static void vanishing(void)
{
    if (rank != victim) MPI_Ssend(NULL, 0, MPI_INT, victim, 0, comm);
    for (int other = 0; rank == victim && other < victim; other++)
        MPI_Recv(NULL, 0, MPI_INT, other, 0, comm, MPI_STATUS_IGNORE);
    if (rank == victim) pause();
    MPI_Barrier(living);
    if (!rank) puts("ready");
    EXPECT_EQUAL(MPI_Recv(NULL, 0, MPI_INT, victim, 0, comm, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
}

static void giving_up(void)
{
    lose_last_rank_of(comm);
    MPI_Barrier(comm);
    MPI_Abort(comm, 5);
}

/* Parents and children both come here. The last child dies too. */
static void work_together(MPI_Comm inter, bool is_child)
{
    MPI_Comm merged, shrunk;
    int before, after;

    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    EXPECT_EQUAL(MPI_Intercomm_merge(inter, is_child, &merged), MPI_SUCCESS);
    EXPECT_EQUAL(MPI_Allreduce(&(int){1}, &before, 1, MPI_INT, MPI_SUM, merged), MPI_SUCCESS);
    lose_last_rank_of(merged);
    EXPECT_EQUAL(MPI_Recv(data, 1, MPI_INT, before - 1, 0, merged, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    EXPECT_EQUAL(MPIX_Comm_shrink(merged, &shrunk), MPI_SUCCESS);
    EXPECT_EQUAL(MPI_Allreduce(&(int){1}, &after, 1, MPI_INT, MPI_SUM, shrunk), MPI_SUCCESS);
    EXPECT_EQUAL(after, before - 1);
    MPI_Comm_free(&shrunk);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&inter);
    EXPECT(inter == MPI_COMM_NULL);
}

static void replacing(void)
{
    MPI_Comm shrunk, children;

    lose_last_rank_of(comm);
    MPIX_Comm_shrink(comm, &shrunk);
    EXPECT_EQUAL(MPI_Comm_spawn(program, MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, shrunk, &children, MPI_ERRCODES_IGNORE),
                 MPI_SUCCESS);
    work_together(children, false);
    MPI_Comm_free(&shrunk);
}

static void play(const char *name)
{
    static const struct test_case scenes[] = {CASE(wildcards), CASE(agreeing),  CASE(deserting), CASE(two_groups),
                                              CASE(vanishing), CASE(giving_up), CASE(replacing)};
    const struct test_case *scene = scenes;
    int relation;

    while (strcmp(scene->name, name) != 0) EXPECT(++scene < scenes + sizeof scenes / sizeof *scenes);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    victim = size - 1;
    MPI_Comm_split(comm, rank == victim, 0, &living);
    scene->run();

    MPI_Comm shrunk;
    EXPECT_EQUAL(MPIX_Comm_shrink(comm, &shrunk), MPI_SUCCESS);
    MPI_Comm_compare(shrunk, living, &relation);
    EXPECT_EQUAL(relation, MPI_CONGRUENT);
    MPI_Comm_free(&living);
    MPI_Comm_free(&comm);
    comm = shrunk;
}

int main(int argc, char **argv)
{
    MPI_Comm parents;

    program = argv[0];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_get_parent(&parents);
    if (parents != MPI_COMM_NULL) {
        work_together(parents, true);
    } else {
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
        for (int i = 1; i < argc; i++) play(argv[i]);
        MPI_Comm_free(&comm);
    }
    MPI_Finalize();
    puts("survived");
    return 0;
}
