/* Senders that outrun their receiver. The test runs with WEFT_UNEXPECTED_LIMIT=1m. */
#include "pattern.h"

enum { LIMIT = 1 << 20, BYTES = 2000, MESSAGES = 3000 };

static unsigned long long read_counter(const char *name)
{
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    unsigned long long value;
    int provided, index, count;

    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    EXPECT_EQUAL(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_HIGHWATERMARK, &index), MPI_SUCCESS);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count);
    EXPECT_EQUAL(MPI_T_pvar_read(session, handle, &value), MPI_SUCCESS);
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
    return value;
}

/* The receiver wants each sender's last message first, so all the others pile up before it. */
static void the_last_message_gets_past_a_flood(void)
{
    static MPI_Request sends[MESSAGES];
    unsigned char *data = pattern_new(BYTES, world_rank);

    for (int i = 0; i < MESSAGES && world_rank; i++) MPI_Isend(data, BYTES, MPI_BYTE, 0, i, WORLD, &sends[i]);
    if (world_rank) MPI_Waitall(MESSAGES, sends, MPI_STATUSES_IGNORE);
    for (int i = MESSAGES - 1; i >= 0 && !world_rank; i--) {
        for (int source = 1; source < world_size; source++) {
            MPI_Recv(data, BYTES, MPI_BYTE, source, i, WORLD, MPI_STATUS_IGNORE);
            expect_pattern(data, BYTES, source);
        }
    }
    free(data);
}

/* The receiver takes one sender at a time, while the others push blocking sends at it. */
static void blocking_senders_are_slowed(void)
{
    unsigned char *data = pattern_new(BYTES, world_rank);
    MPI_Status status;

    for (int i = 0; i < MESSAGES && world_rank; i++) MPI_Send(data, BYTES, MPI_BYTE, 0, i, WORLD);
    for (int source = 1; source < world_size && !world_rank; source++) {
        for (int i = 0; i < MESSAGES; i++) {
            MPI_Recv(data, BYTES, MPI_BYTE, source, MPI_ANY_TAG, WORLD, &status);
            EXPECT_EQUAL(status.MPI_TAG, i);
        }
    }
    free(data);
}

static void the_budget_held(void)
{
    unsigned long long peak = read_counter("unexpected_bytes_peak");

    EXPECT(peak <= LIMIT);
    EXPECT(world_rank || peak > LIMIT / 4);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(the_last_message_gets_past_a_flood), CASE(blocking_senders_are_slowed),
          CASE(the_budget_held))
