/* Handles that were freed while something keeps their objects alive, and requests that are listed twice. Needs two
 * ranks. */
#include "support/expect.h"

#define WORLD MPI_COMM_WORLD
#define SELF MPI_COMM_SELF
#define SUCCEEDS(call) EXPECT_ERROR(call, MPI_SUCCESS)

static void return_errors(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(SELF, MPI_ERRORS_RETURN);
}

static int size_in_handler;

static void ask_the_size(MPI_Comm *comm, int *code, ...)
{
    SUCCEEDS(MPI_Comm_size(*comm, &size_in_handler));
}

static void a_communicator_and_a_handler_that_a_receive_keeps(void)
{
    MPI_Errhandler handler, stale_handler;
    MPI_Request requests[2];
    MPI_Comm comm, stale;
    int words[2] = {0}, word;

    return_errors();
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_create_errhandler(ask_the_size, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    stale_handler = handler;
    MPI_Errhandler_free(&handler);
    EXPECT_ERROR(MPI_Errhandler_free(&stale_handler), MPI_ERR_ERRHANDLER);
    EXPECT_ERROR(MPI_Comm_set_errhandler(WORLD, stale_handler), MPI_ERR_ERRHANDLER);
    MPI_Comm_get_errhandler(comm, &handler);
    SUCCEEDS(MPI_Errhandler_free(&handler));

    MPI_Irecv(&word, 1, MPI_INT, world_rank, 0, comm, &requests[0]);
    MPI_Isend(words, 2, MPI_INT, world_rank, 0, comm, &requests[1]);
    stale = comm;
    MPI_Comm_free(&comm);
    EXPECT_ERROR(MPI_Comm_free(&stale), MPI_ERR_COMM);
    EXPECT_ERROR(MPI_Comm_disconnect(&stale), MPI_ERR_COMM);
    EXPECT_ERROR(MPI_Send(words, 1, MPI_INT, world_rank, 0, stale), MPI_ERR_COMM);
    EXPECT_ERROR(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    EXPECT_EQUAL(size_in_handler, world_size);
    EXPECT_ERROR(MPI_Barrier(stale), MPI_ERR_COMM);
    SUCCEEDS(MPI_Wait(&requests[1], MPI_STATUS_IGNORE));
}

static void a_group_that_a_communicator_keeps(void)
{
    MPI_Group first, second, stale;
    MPI_Comm comm;
    int size;

    return_errors();
    MPI_Comm_split(WORLD, 0, -world_rank, &comm);
    for (int round = 0; round < 2; round++) {
        MPI_Comm_group(comm, &first);
        MPI_Comm_group(comm, &second);
        stale = first;
        MPI_Group_free(&first);
        SUCCEEDS(MPI_Group_size(second, &size));
        SUCCEEDS(MPI_Group_free(&second));
        EXPECT_ERROR(MPI_Group_size(stale, &size), MPI_ERR_GROUP);
        EXPECT_ERROR(MPI_Group_free(&stale), MPI_ERR_GROUP);
    }
    SUCCEEDS(MPI_Barrier(comm));
    MPI_Comm_free(&comm);
}

static void a_datatype_that_another_keeps(void)
{
    MPI_Datatype inner, outer, stale, other;
    int count, words[4] = {0};

    return_errors();
    MPI_Type_contiguous(2, MPI_INT, &inner);
    MPI_Type_commit(&inner);
    MPI_Type_contiguous(2, inner, &outer);
    stale = inner;
    MPI_Type_free(&inner);
    EXPECT_ERROR(MPI_Type_free(&stale), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Type_dup(stale, &other), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Send(words, 1, stale, MPI_PROC_NULL, 0, WORLD), MPI_ERR_TYPE);
    MPI_Type_get_contents(outer, 1, 0, 1, &count, NULL, &inner);
    SUCCEEDS(MPI_Send(words, 1, inner, MPI_PROC_NULL, 0, WORLD));
    SUCCEEDS(MPI_Type_free(&inner));
    MPI_Type_free(&outer);
}

static void add_by_size(void *in, void *inout, int *count, MPI_Datatype *type)
{
    int bytes;

    SUCCEEDS(MPI_Type_size(*type, &bytes));
    for (size_t i = 0; i < *count * (bytes / sizeof(int)); i++) ((int *)inout)[i] += ((int *)in)[i];
}

static void an_op_and_a_datatype_that_a_reduction_keeps(void)
{
    int ones[2] = {1, 1}, sums[2], commutes;
    MPI_Datatype pair, stale_pair;
    MPI_Request request;
    MPI_Op op, stale;

    return_errors();
    MPI_Op_create(add_by_size, true, &op);
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Allreduce_init(ones, sums, 1, pair, op, WORLD, MPI_INFO_NULL, &request);
    stale = op;
    stale_pair = pair;
    MPI_Op_free(&op);
    MPI_Type_free(&pair);
    EXPECT_ERROR(MPI_Op_free(&stale), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Op_commutative(stale, &commutes), MPI_ERR_OP);
    MPI_Start(&request);
    SUCCEEDS(MPI_Wait(&request, MPI_STATUS_IGNORE));
    EXPECT(sums[0] == world_size && sums[1] == world_size);
    EXPECT_ERROR(MPI_Type_free(&stale_pair), MPI_ERR_TYPE);
    MPI_Request_free(&request);
}

static void a_session_that_a_group_keeps(void)
{
    MPI_Session session, stale;
    MPI_Group group;

    return_errors();
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Group_from_session_pset(session, "mpi://SELF", &group);
    stale = session;
    MPI_Session_finalize(&session);
    EXPECT_ERROR(MPI_Session_finalize(&stale), MPI_ERR_SESSION);
    MPI_Group_free(&group);
}

static void a_request_that_goes_on(void)
{
    MPI_Request request, stale;
    int sent = 7, received = 0, flag;

    return_errors();
    MPI_Irecv(&received, 1, MPI_INT, 0, 0, SELF, &request);
    stale = request;
    MPI_Request_free(&request);
    EXPECT_ERROR(MPI_Request_free(&stale), MPI_ERR_REQUEST);
    EXPECT_ERROR(MPI_Cancel(&stale), MPI_ERR_REQUEST);
    EXPECT_ERROR(MPI_Test(&stale, &flag, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
    EXPECT_ERROR(MPI_Waitall(1, &stale, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST);
    MPI_Ssend(&sent, 1, MPI_INT, 0, 0, SELF);
    EXPECT_EQUAL(received, sent);
}

enum { LISTED = 4 };

static void expect_refusals(MPI_Request *requests)
{
    int flag, count, indices[LISTED];

    EXPECT_ERROR(MPI_Waitall(LISTED, requests, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST);
    EXPECT_ERROR(MPI_Testall(LISTED, requests, &flag, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST);
    EXPECT_ERROR(MPI_Waitany(LISTED, requests, indices, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
    EXPECT_ERROR(MPI_Testany(LISTED, requests, indices, &flag, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
    EXPECT_ERROR(MPI_Waitsome(LISTED, requests, &count, indices, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST);
    EXPECT_ERROR(MPI_Testsome(LISTED, requests, &count, indices, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST);
}

static void a_request_that_is_listed_twice(void)
{
    MPI_Request requests[LISTED];

    return_errors();
    for (int i = 0; i < LISTED; i++) MPI_Ibarrier(WORLD, &requests[i]);
    for (int from = 0; from < LISTED; from++) {
        for (int to = 0; to < LISTED; to++) {
            MPI_Request replaced = requests[to];

            requests[to] = requests[from];
            if (to != from) expect_refusals(requests);
            requests[to] = replaced;
        }
    }
    SUCCEEDS(MPI_Waitall(LISTED, requests, MPI_STATUSES_IGNORE));
}

static void an_active_partitioned_request(void)
{
    MPI_Request requests[2];
    int sent = 3, received = 0;

    return_errors();
    MPI_Psend_init(&sent, 1, 1, MPI_INT, !world_rank, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(&received, 1, 1, MPI_INT, !world_rank, 0, WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    for (int i = 0; i < 2; i++) EXPECT_ERROR(MPI_Request_free(&requests[i]), MPI_ERR_REQUEST);
    MPI_Pready(0, requests[0]);
    SUCCEEDS(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    EXPECT_EQUAL(received, sent);
    for (int i = 0; i < 2; i++) SUCCEEDS(MPI_Request_free(&requests[i]));
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(a_communicator_and_a_handler_that_a_receive_keeps),
          CASE(a_group_that_a_communicator_keeps), CASE(a_datatype_that_another_keeps),
          CASE(an_op_and_a_datatype_that_a_reduction_keeps), CASE(a_session_that_a_group_keeps),
          CASE(a_request_that_goes_on), CASE(a_request_that_is_listed_twice), CASE(an_active_partitioned_request))
