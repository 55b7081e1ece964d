/* MPI_T's events: each kind reaches its callback with the message's size, communicator, peer and tag. */
#include "pattern.h"

enum { LONG = 1 << 20 };

static struct seen {
    struct {
        MPI_Count bytes;
        int comm, rank, tag;
    } last;
    int count;
} seen;

static void note(MPI_T_event_instance event, MPI_T_event_registration registration, MPI_T_cb_safety safety, void *data)
{
    EXPECT_EQUAL(MPI_T_event_copy(event, &seen.last), MPI_SUCCESS);
    seen.count++;
}

static MPI_T_event_registration listen_for(const char *name)
{
    MPI_T_event_registration registration;
    int index;

    seen = (struct seen){0};
    MPI_T_init_thread(MPI_THREAD_SINGLE, &index);
    EXPECT_EQUAL(MPI_T_event_get_index(name, &index), MPI_SUCCESS);
    EXPECT_EQUAL(MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &registration), MPI_SUCCESS);
    MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_NONE, MPI_INFO_NULL, NULL, note);
    MPI_Barrier(WORLD);
    return registration;
}

static void expect_one(MPI_T_event_registration registration, MPI_Count bytes, int rank, int tag)
{
    EXPECT_EQUAL(seen.count, 1);
    EXPECT_EQUAL(seen.last.bytes, bytes);
    EXPECT(MPI_Comm_fromint(seen.last.comm) == WORLD);
    EXPECT_EQUAL(seen.last.rank, rank);
    EXPECT_EQUAL(seen.last.tag, tag);
    MPI_T_event_handle_free(registration, NULL, NULL);
    MPI_T_finalize();
}

static void a_message_before_its_receive(void)
{
    MPI_T_event_registration registration = listen_for("unexpected_message");
    int words[3] = {0};

    MPI_Send(words, 3, MPI_INT, next_rank(), 5, WORLD);
    MPI_Probe(previous_rank(), 5, WORLD, MPI_STATUS_IGNORE);
    expect_one(registration, sizeof words, previous_rank(), 5);
    MPI_Recv(words, 3, MPI_INT, previous_rank(), 5, WORLD, MPI_STATUS_IGNORE);
}

static void a_receive_before_its_message(void)
{
    MPI_T_event_registration registration = listen_for("receive_posted");
    MPI_Request request;
    int word;

    MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 6, WORLD, &request);
    expect_one(registration, sizeof word, MPI_ANY_SOURCE, 6);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void a_send_that_waits(void)
{
    MPI_T_event_registration registration = listen_for("rendezvous_offered");
    unsigned char *data = pattern_new(LONG, 0);

    MPI_Sendrecv_replace(data, LONG, MPI_BYTE, next_rank(), 7, previous_rank(), 7, WORLD, MPI_STATUS_IGNORE);
    expect_one(registration, LONG, next_rank(), 7);
    free(data);
}

TEST_MAIN(MPI_THREAD_MULTIPLE, CASE(a_message_before_its_receive), CASE(a_receive_before_its_message),
          CASE(a_send_that_waits))
