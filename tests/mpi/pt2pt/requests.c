/* Requests: the waits and tests, persistence, cancelling, send buffers and generalized requests. */
#include "pattern.h"

enum { LONG = 200000 };

static bool was_cancelled(MPI_Request *request)
{
    MPI_Status status;
    int flag;

    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &flag);
    return flag;
}

static void a_synchronous_send_waits_for_its_receive(void)
{
    MPI_Request send;
    int value = world_rank, got, done;

    MPI_Issend(&value, 1, MPI_INT, next_rank(), 0, WORLD, &send);
    MPI_Probe(previous_rank(), 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MPI_Test(&send, &done, MPI_STATUS_IGNORE);
    EXPECT(!done);
    MPI_Barrier(WORLD);
    MPI_Recv(&got, 1, MPI_INT, previous_rank(), 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(got, previous_rank());
}

static void any_some_and_all(void)
{
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    MPI_Status statuses[3];
    int values[3], index, indices[3], count, flag;

    for (int i = 1; i < 3; i++) MPI_Irecv(&values[i], 1, MPI_INT, previous_rank(), i, WORLD, &requests[i]);
    MPI_Testany(3, requests, &index, &flag, statuses);
    EXPECT(!flag && index == MPI_UNDEFINED);
    MPI_Testsome(3, requests, &count, indices, statuses);
    EXPECT_EQUAL(count, 0);
    MPI_Barrier(WORLD);

    MPI_Send(&(int){20}, 1, MPI_INT, next_rank(), 2, WORLD);
    do MPI_Request_get_status_any(3, requests, &index, &flag, statuses);
    while (!flag);
    EXPECT(index == 2 && requests[2] != MPI_REQUEST_NULL);
    MPI_Testall(3, requests, &flag, statuses);
    EXPECT(!flag && requests[2] != MPI_REQUEST_NULL);
    MPI_Waitsome(3, requests, &count, indices, statuses);
    EXPECT(count == 1 && indices[0] == 2 && statuses[0].MPI_TAG == 2 && values[2] == 20);
    MPI_Barrier(WORLD);

    MPI_Send(&(int){10}, 1, MPI_INT, next_rank(), 1, WORLD);
    MPI_Waitany(3, requests, &index, statuses);
    EXPECT(index == 1 && values[1] == 10);
    MPI_Waitany(3, requests, &index, statuses);
    EXPECT(index == MPI_UNDEFINED && statuses[0].MPI_SOURCE == MPI_ANY_SOURCE);
    MPI_Waitsome(3, requests, &count, indices, statuses);
    EXPECT_EQUAL(count, MPI_UNDEFINED);
}

static void an_error_among_several_is_in_its_status(void)
{
    MPI_Request requests[3];
    MPI_Status statuses[3];
    int values[3][2] = {0};

    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; i < 3; i++) MPI_Irecv(values[i], i == 1 ? 1 : 2, MPI_INT, previous_rank(), i, WORLD, &requests[i]);
    for (int i = 0; i < 3; i++) MPI_Send((int[]){1, 2}, 2, MPI_INT, next_rank(), i, WORLD);
    EXPECT_EQUAL(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);
    for (int i = 0; i < 3; i++) EXPECT_ERROR(statuses[i].MPI_ERROR, i == 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

static void persistent_requests_run_again(void)
{
    int *out = calloc(LONG, sizeof(int)), *in = calloc(LONG, sizeof(int));

    for (int count = 1; count <= LONG; count += LONG - 1) {
        MPI_Request requests[2];
        MPI_Status statuses[2];
        MPI_Recv_init(in, count, MPI_INT, previous_rank(), 3, WORLD, &requests[0]);
        MPI_Send_init(out, count, MPI_INT, next_rank(), 3, WORLD, &requests[1]);
        for (int round = 1; round < 5; round++) {
            out[count - 1] = round;
            MPI_Startall(2, requests);
            MPI_Waitall(2, requests, statuses);
            EXPECT(in[count - 1] == round && count_of(&statuses[0], MPI_INT) == count);
        }
        MPI_Wait(&requests[0], statuses);
        EXPECT_EQUAL(statuses[0].MPI_TAG, MPI_ANY_TAG);
        for (int i = 0; i < 2; i++) {
            MPI_Barrier(WORLD);
            MPI_Start(&requests[i]);
            EXPECT(was_cancelled(&requests[i]));
            MPI_Request_free(&requests[i]);
        }
        MPI_Barrier(WORLD);
    }
    free(out);
    free(in);
}

static void unmatched_sends_are_cancelled(void)
{
    unsigned char *data = pattern_new(LONG, 0);
    MPI_Request request;
    int found, size;

    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int bytes = 1; bytes <= LONG; bytes += LONG - 1) {
        MPI_Isend(data, bytes, MPI_BYTE, next_rank(), 0, WORLD, &request);
        EXPECT(was_cancelled(&request));
        MPI_Issend(data, bytes, MPI_BYTE, next_rank(), 0, WORLD, &request);
        EXPECT(was_cancelled(&request));
        MPI_Ibsend(data, bytes, MPI_BYTE, next_rank(), 0, WORLD, &request);
        EXPECT(was_cancelled(&request));
    }
    MPI_Buffer_detach(&(void *){NULL}, &size);
    MPI_Barrier(WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, MPI_STATUS_IGNORE);
    EXPECT(!found);
    free(data);
}

static void matched_operations_are_not_cancelled(void)
{
    for (int bytes = 1; bytes <= LONG; bytes += LONG - 1) {
        unsigned char *out = pattern_new(bytes, 4), *in = malloc(bytes);
        MPI_Request send, receive;
        MPI_Irecv(in, bytes, MPI_BYTE, previous_rank(), 0, WORLD, &receive);
        MPI_Barrier(WORLD);
        MPI_Isend(out, bytes, MPI_BYTE, next_rank(), 0, WORLD, &send);
        EXPECT(!was_cancelled(&send));
        MPI_Barrier(WORLD);
        EXPECT(!was_cancelled(&receive));
        expect_pattern(in, bytes, 4);
        free(out);
        free(in);
    }
}

static void a_freed_send_still_arrives(void)
{
    unsigned char *out = pattern_new(LONG, 9), *in = malloc(LONG);
    MPI_Request request;

    MPI_Isend(out, LONG, MPI_BYTE, next_rank(), 0, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Recv(in, LONG, MPI_BYTE, previous_rank(), 0, WORLD, MPI_STATUS_IGNORE);
    expect_pattern(in, LONG, 9);
    MPI_Barrier(WORLD);
    free(out);
    free(in);
}

static void a_communicators_buffer_fills_and_flushes(void)
{
    enum { BYTES = 3 << 20, SIZE = BYTES + MPI_BSEND_OVERHEAD }; /* too long to leave before its receive */
    unsigned char *data = pattern_new(BYTES, 2), *space = malloc(SIZE), *detached;
    MPI_Request flush;
    MPI_Comm comm;
    int flag, size;

    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_attach_buffer(comm, space, SIZE);
    EXPECT_ERROR(MPI_Comm_attach_buffer(comm, space, SIZE), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Bsend(data, BYTES, MPI_BYTE, next_rank(), 0, comm), MPI_SUCCESS);
    data[0]++;
    EXPECT_ERROR(MPI_Bsend(data, BYTES, MPI_BYTE, next_rank(), 0, comm), MPI_ERR_BUFFER);
    MPI_Comm_iflush_buffer(comm, &flush);
    MPI_Test(&flush, &flag, MPI_STATUS_IGNORE);
    EXPECT(!flag);
    MPI_Barrier(comm);

    MPI_Recv(data, BYTES, MPI_BYTE, previous_rank(), 0, comm, MPI_STATUS_IGNORE);
    expect_pattern(data, BYTES, 2);
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    MPI_Comm_detach_buffer(comm, &detached, &size);
    EXPECT(detached == space && size == SIZE);
    MPI_Comm_free(&comm);
    free(space);
    free(data);
}

struct calls {
    int queries, frees, cancels;
};

static int query(void *calls, MPI_Status *status)
{
    ((struct calls *)calls)->queries++;
    MPI_Status_set_tag(status, 77);
    return MPI_Status_set_elements(status, MPI_INT, 3);
}

static int release(void *calls)
{
    ((struct calls *)calls)->frees++;
    return MPI_SUCCESS;
}

static int cancel(void *calls, int complete)
{
    ((struct calls *)calls)->cancels++;
    return MPI_SUCCESS;
}

static void generalized_requests_call_back(void)
{
    struct calls calls = {0};
    MPI_Request request;
    MPI_Status status;

    MPI_Grequest_start(query, release, cancel, &calls, &request);
    MPI_Cancel(&request);
    MPI_Grequest_complete(request);
    MPI_Wait(&request, &status);
    EXPECT(calls.queries == 1 && calls.frees == 1 && calls.cancels == 1);
    EXPECT(status.MPI_TAG == 77 && count_of(&status, MPI_INT) == 3 && count_of(&status, MPI_DOUBLE) == MPI_UNDEFINED);

    MPI_Grequest_start(query, release, cancel, &calls, &request);
    MPI_Request copy = request;
    MPI_Request_free(&request);
    EXPECT_EQUAL(calls.frees, 1);
    MPI_Grequest_complete(copy);
    EXPECT(calls.queries == 1 && calls.frees == 2);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(a_synchronous_send_waits_for_its_receive), CASE(any_some_and_all),
          CASE(an_error_among_several_is_in_its_status), CASE(persistent_requests_run_again),
          CASE(unmatched_sends_are_cancelled), CASE(matched_operations_are_not_cancelled),
          CASE(a_freed_send_still_arrives), CASE(a_communicators_buffer_fills_and_flushes),
          CASE(generalized_requests_call_back))
