/* Long nonblocking sends over sockets, whose data goes ahead of the receive. Needs two ranks. */
#include "pattern.h"

enum { SHORTEST = 70000, LONGEST = 1 << 20, AT_ONCE = 6 };

static void discard(int bytes)
{
    void *data = calloc(1, bytes);

    if (world_rank == 0) MPI_Send(data, bytes, MPI_BYTE, 1, 0, WORLD);
    if (world_rank == 1) MPI_Recv(data, bytes, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    free(data);
}

/* Were it only offered, this would be a deadlock. */
static void ends_before_its_receive(int bytes)
{
    unsigned char *data = pattern_new(bytes, world_rank ? 0 : bytes);
    MPI_Request request;

    if (world_rank == 0) {
        MPI_Isend(data, bytes, MPI_BYTE, 1, 0, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
    if (world_rank == 1) MPI_Recv(data, bytes, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    expect_pattern(data, bytes, bytes);
    free(data);
}

static void the_credit_grows_to_fit_the_messages(void)
{
    discard(1);
    ends_before_its_receive(SHORTEST);
    discard(LONGEST);
    for (int i = 0; i < 20; i++) ends_before_its_receive(LONGEST);
}

struct plan {
    int bytes, room;
    bool is_spaced, is_early, is_cancelled;
};

static struct plan plan_one(uint64_t *state)
{
    struct plan plan = {.bytes = SHORTEST + (int)random_below(state, 4 * SHORTEST)};

    plan.room = random_below(state, 4) ? plan.bytes : (int)random_below(state, plan.bytes);
    plan.is_spaced = !random_below(state, 4);
    plan.is_early = random_below(state, 2);
    plan.is_cancelled = !plan.is_early && !random_below(state, 4);
    return plan;
}

static void send_all(const struct plan *plans)
{
    unsigned char *data[AT_ONCE];
    MPI_Request requests[AT_ONCE];
    MPI_Status status;
    int was_cancelled;

    MPI_Barrier(WORLD);
    for (int i = 0; i < AT_ONCE; i++) {
        data[i] = pattern_new(plans[i].bytes, i);
        MPI_Isend(data[i], plans[i].bytes, MPI_BYTE, 1, i, WORLD, &requests[i]);
        if (!plans[i].is_cancelled) continue;
        MPI_Cancel(&requests[i]);
        MPI_Wait(&requests[i], &status);
        MPI_Test_cancelled(&status, &was_cancelled);
        EXPECT(was_cancelled);
    }
    MPI_Barrier(WORLD);
    MPI_Waitall(AT_ONCE, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < AT_ONCE; i++) free(data[i]);
}

static void receive_all(const struct plan *plans, MPI_Datatype spaced)
{
    unsigned char *data[AT_ONCE];
    MPI_Request requests[AT_ONCE];

    for (int is_early = 1; is_early >= 0; is_early--) {
        for (int i = 0; i < AT_ONCE; i++) {
            if (plans[i].is_cancelled || plans[i].is_early != is_early) continue;
            data[i] = calloc(2, plans[i].bytes + 1);
            MPI_Irecv(data[i], plans[i].room, plans[i].is_spaced ? spaced : MPI_BYTE, 0, i, WORLD, &requests[i]);
        }
        for (int barriers = 0; is_early && barriers < 2; barriers++) MPI_Barrier(WORLD);
    }
    for (int i = 0; i < AT_ONCE; i++) {
        size_t stride = 1 + plans[i].is_spaced, room = plans[i].room;

        if (plans[i].is_cancelled) continue;
        EXPECT_ERROR(MPI_Wait(&requests[i], MPI_STATUS_IGNORE),
                     plans[i].room < plans[i].bytes ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        EXPECT_EQUAL(data[i][room * stride], 0);
        for (size_t at = 0; at < room; at++) data[i][at] = data[i][at * stride];
        expect_pattern(data[i], room, i);
        free(data[i]);
    }
}

static void it_may_come_early_be_scattered_truncated_or_cancelled(void)
{
    struct plan plans[AT_ONCE];
    MPI_Datatype spaced;
    uint64_t state = 1;

    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Type_create_resized(MPI_BYTE, 0, 2, &spaced);
    MPI_Type_commit(&spaced);
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < AT_ONCE; i++) plans[i] = plan_one(&state);
        if (world_rank == 0) send_all(plans);
        if (world_rank == 1) receive_all(plans, spaced);
    }
    MPI_Type_free(&spaced);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(the_credit_grows_to_fit_the_messages),
          CASE(it_may_come_early_be_scattered_truncated_or_cancelled))
