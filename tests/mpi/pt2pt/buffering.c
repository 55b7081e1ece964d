/* Programs that send before they receive. The standard calls them unsafe, but they are common. */
#include "pattern.h"

static void send_then_receive(int bytes, int count)
{
    unsigned char *out = pattern_new(bytes, world_rank), *in = pattern_new(bytes, world_rank);

    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < count; i++) MPI_Send(out, bytes, MPI_BYTE, next_rank(), i, WORLD);
        for (int i = 0; i < count; i++) {
            MPI_Recv(in, bytes, MPI_BYTE, previous_rank(), i, WORLD, MPI_STATUS_IGNORE);
            expect_pattern(in, bytes, previous_rank());
        }
        MPI_Barrier(WORLD);
    }
    free(out);
    free(in);
}

static void one_message_of_the_whole_limit(void)
{
    send_then_receive(1024, 1);
}

static void far_more_than_the_first_credit(void)
{
    send_then_receive(4, 50000);
    send_then_receive(4000, 4000);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(one_message_of_the_whole_limit), CASE(far_more_than_the_first_credit))
