/* Partitioned communication round a ring: each rank sends to the next while it receives from the one before. */
#include "support/expect.h"

#include <pthread.h>
#include <stdlib.h>

enum { SEND, RECEIVE, UNTOUCHED = -1 };

struct link {
    MPI_Request requests[2];
    int *out, *in;
    int numbers, spacing; /* the receiver's numbers are `spacing` apart */
    int round;
};

static int previous_rank(void)
{
    return (world_rank + world_size - 1) % world_size;
}

/* With a spacing of 2 the receiver's items are pairs of numbers with gaps. */
static struct link open_link(int numbers, int sent_parts, int received_parts, int spacing)
{
    struct link link = {.out = malloc(sizeof(int) * (numbers + 1)),
                        .in = malloc(sizeof(int) * (numbers * spacing + 1)),
                        .numbers = numbers,
                        .spacing = spacing};
    MPI_Datatype spaced, item;

    MPI_Type_create_resized(MPI_INT, 0, spacing * (MPI_Aint)sizeof(int), &spaced);
    MPI_Type_contiguous(spacing, spaced, &item);
    MPI_Type_commit(&item);
    MPI_Psend_init(link.out, sent_parts, numbers / sent_parts, MPI_INT, (world_rank + 1) % world_size, 5,
                   MPI_COMM_WORLD, MPI_INFO_NULL, &link.requests[SEND]);
    MPI_Precv_init(link.in, received_parts, numbers / received_parts / spacing, item, previous_rank(), 5,
                   MPI_COMM_WORLD, MPI_INFO_NULL, &link.requests[RECEIVE]);
    MPI_Type_free(&spaced);
    MPI_Type_free(&item);
    return link;
}

static void start(struct link *link, int round)
{
    link->round = round;
    for (int i = 0; i < link->numbers; i++) link->out[i] = i + 7 * round + world_rank;
    for (int i = 0; i < link->numbers * link->spacing; i++) link->in[i] = UNTOUCHED;
    MPI_Startall(2, link->requests);
}

static void expect_numbers(const struct link *link, int first, int end)
{
    for (int i = first * link->spacing; i < end * link->spacing; i++)
        EXPECT_EQUAL(link->in[i],
                     i % link->spacing ? UNTOUCHED : i / link->spacing + 7 * link->round + previous_rank());
}

static void finish(struct link *link)
{
    MPI_Status statuses[2];
    int count;

    MPI_Waitall(2, link->requests, statuses);
    MPI_Get_count(&statuses[RECEIVE], MPI_INT, &count);
    EXPECT(count == link->numbers && statuses[RECEIVE].MPI_SOURCE == previous_rank() && statuses[RECEIVE].MPI_TAG == 5);
    expect_numbers(link, 0, link->numbers);
}

static void close_link(struct link *link)
{
    MPI_Request_free(&link->requests[SEND]);
    MPI_Request_free(&link->requests[RECEIVE]);
    free(link->out);
    free(link->in);
}

static bool has_arrived(const struct link *link, int partition)
{
    int flag;

    MPI_Parrived(link->requests[RECEIVE], partition, &flag);
    return flag;
}

static void the_sides_cut_the_data_differently(void)
{
    static const int cuts[][4] = {{0, 3, 2, 1},  {60, 1, 1, 1},      {60, 4, 15, 1},    {60, 20, 3, 2},
                                  {60, 6, 5, 2}, {3000, 3000, 2, 1}, {300006, 2, 3, 2}, {300006, 3, 1, 1}};

    for (size_t i = 0; i < sizeof cuts / sizeof *cuts; i++) {
        struct link link = open_link(cuts[i][0], cuts[i][1], cuts[i][2], cuts[i][3]);

        for (int round = 0; round < 3; round++) {
            start(&link, round);
            for (int partition = cuts[i][1] - 1; round == 0 && partition >= 0; partition--)
                MPI_Pready(partition, link.requests[SEND]);
            if (round) MPI_Pready_range(0, cuts[i][1] - 1, link.requests[SEND]);
            finish(&link);
        }
        close_link(&link);
    }
}

static void a_ready_partition_leaves_before_the_others(void)
{
    for (int quarter = 6; quarter < 100000; quarter *= 100) {
        struct link link = open_link(4 * quarter, 4, 2, 1);

        start(&link, 0);
        MPI_Pready_list(3, (int[]){3, 0, 2}, link.requests[SEND]);
        while (!has_arrived(&link, 1)) continue;
        expect_numbers(&link, 2 * quarter, 4 * quarter);
        EXPECT(!has_arrived(&link, 0));
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Pready(1, link.requests[SEND]);
        finish(&link);
        EXPECT(has_arrived(&link, 0));
        close_link(&link);
    }
}

static void requests_pair_in_the_order_of_their_making(void)
{
    struct link unused = open_link(8, 2, 2, 1);

    close_link(&unused);

    struct link first = open_link(8, 2, 2, 1), second = open_link(8, 2, 2, 1);
    int flag;
    start(&second, 2);
    MPI_Pready_range(0, 1, second.requests[SEND]);
    start(&first, 1);
    MPI_Pready_range(0, 1, first.requests[SEND]);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    EXPECT(!flag);
    finish(&first);
    finish(&second);
    close_link(&first);
    close_link(&second);
}

enum { THREADS = 4, NUMBERS_EACH = 5000 };

static struct link shared_link;

static void *handle_own_partition(void *argument)
{
    int partition = (int)(intptr_t)argument;

    MPI_Pready(partition, shared_link.requests[SEND]);
    while (!has_arrived(&shared_link, partition)) continue;
    expect_numbers(&shared_link, partition * NUMBERS_EACH, (partition + 1) * NUMBERS_EACH);
    return NULL;
}

static void each_thread_has_a_partition(void)
{
    pthread_t threads[THREADS];

    shared_link = open_link(THREADS * NUMBERS_EACH, THREADS, THREADS, 1);
    for (int round = 0; round < 3; round++) {
        start(&shared_link, round);
        for (intptr_t i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, handle_own_partition, (void *)i);
        for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
        finish(&shared_link);
    }
    close_link(&shared_link);
}

static void nobody_is_a_partner(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int value = 3;

    MPI_Psend_init(&value, 1, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[SEND]);
    MPI_Precv_init(&value, 1, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[RECEIVE]);
    MPI_Startall(2, requests);
    MPI_Pready(0, requests[SEND]);
    MPI_Waitall(2, requests, statuses);
    EXPECT(value == 3 && statuses[RECEIVE].MPI_SOURCE == MPI_PROC_NULL);
    MPI_Request_free(&requests[SEND]);
    MPI_Request_free(&requests[RECEIVE]);
}

static void mistakes_are_refused(void)
{
    int out[] = {1, 2, 3, 4}, in[] = {0, 0, 0, UNTOUCHED}, flag;
    MPI_Request send, receive;

    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPI_Psend_init(out, 0, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &send), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Precv_init(in, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_SELF, MPI_INFO_NULL, &receive),
                 MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Precv_init(in, 1, 1, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_SELF, MPI_INFO_NULL, &receive),
                 MPI_ERR_TAG);
    MPI_Psend_init(out, 2, 2, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &send);
    MPI_Precv_init(in, 1, 3, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &receive);
    EXPECT_ERROR(MPI_Pready(0, send), MPI_ERR_REQUEST);
    MPI_Start(&send);
    MPI_Start(&receive);
    EXPECT_ERROR(MPI_Pready(2, send), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Pready(0, receive), MPI_ERR_REQUEST);
    EXPECT_ERROR(MPI_Parrived(send, 0, &flag), MPI_ERR_REQUEST);
    MPI_Pready(0, send);
    EXPECT_ERROR(MPI_Pready(0, send), MPI_ERR_REQUEST);
    MPI_Pready(1, send);
    EXPECT_ERROR(MPI_Wait(&receive, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    EXPECT(in[2] == 3 && in[3] == UNTOUCHED);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    MPI_Request_free(&send);
    MPI_Request_free(&receive);
}

TEST_MAIN(MPI_THREAD_MULTIPLE, CASE(the_sides_cut_the_data_differently),
          CASE(a_ready_partition_leaves_before_the_others), CASE(requests_pair_in_the_order_of_their_making),
          CASE(each_thread_has_a_partition), CASE(nobody_is_a_partner), CASE(mistakes_are_refused))
