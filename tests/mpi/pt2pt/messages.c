/* Messages arrive whole and in order, at every size, in every mode and layout. */
#include "pattern.h"

#include <string.h>

typedef int send_function(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

/* Both sides of each limit: a cell, an inject, a packet, a ring. */
static const int sizes[] = {0,   1,    3,    4,    8,     17,    32,    33,    40,    41,     100,
                            101, 4000, 4001, 8192, 16257, 32768, 32769, 65536, 65537, 300001, 1100003};
enum { SIZES = sizeof sizes / sizeof *sizes, GUARD = 0xee };

static void pass_around(send_function *send, int bytes, bool post_first)
{
    unsigned char *out = pattern_new(bytes, world_rank), *in = memset(malloc(bytes + 1), GUARD, bytes + 1);
    MPI_Request requests[2];
    MPI_Status statuses[2];

    if (post_first) MPI_Irecv(in, bytes + 1, MPI_BYTE, previous_rank(), bytes, WORLD, &requests[0]);
    if (post_first) MPI_Barrier(WORLD);
    send(out, bytes, MPI_BYTE, next_rank(), bytes, WORLD, &requests[1]);
    if (!post_first) {
        MPI_Probe(MPI_ANY_SOURCE, bytes, WORLD, &statuses[0]);
        EXPECT_EQUAL(count_of(&statuses[0], MPI_BYTE), bytes);
        MPI_Irecv(in, bytes + 1, MPI_BYTE, MPI_ANY_SOURCE, bytes, WORLD, &requests[0]);
    }
    MPI_Waitall(2, requests, statuses);
    EXPECT_EQUAL(statuses[0].MPI_SOURCE, previous_rank());
    EXPECT_EQUAL(statuses[0].MPI_TAG, bytes);
    EXPECT_EQUAL(count_of(&statuses[0], MPI_BYTE), bytes);
    expect_pattern(in, bytes, previous_rank());
    EXPECT_EQUAL(in[bytes], GUARD);
    free(out);
    free(in);
}

static void every_size_and_mode(void)
{
    void *buffer;
    int size;

    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int i = 0; i < SIZES; i++) {
        pass_around(MPI_Irsend, sizes[i], true);
        pass_around(MPI_Issend, sizes[i], true);
        pass_around(MPI_Isend, sizes[i], false);
        pass_around(MPI_Issend, sizes[i], false);
        pass_around(MPI_Ibsend, sizes[i], false);
    }
    MPI_Buffer_detach(&buffer, &size);
    EXPECT(buffer == MPI_BUFFER_AUTOMATIC);
}

static void blocking_ping_pong(void)
{
    int partner = world_rank ^ 1;

    for (int i = 0; i < SIZES && partner < world_size; i++) {
        unsigned char *data = pattern_new(sizes[i], world_rank % 2 ? 0 : i + 1);
        MPI_Status status;
        if (world_rank % 2 == 0) MPI_Send(data, sizes[i], MPI_BYTE, partner, 1, WORLD);
        MPI_Recv(data, sizes[i], MPI_BYTE, partner, MPI_ANY_TAG, WORLD, &status);
        if (world_rank % 2) MPI_Ssend(data, sizes[i], MPI_BYTE, partner, 2, WORLD);
        EXPECT_EQUAL(status.MPI_TAG, 2 - world_rank % 2);
        EXPECT_EQUAL(count_of(&status, MPI_BYTE), sizes[i]);
        expect_pattern(data, sizes[i], i + 1);
        free(data);
    }
}

static void exchange_strided(int count, int send_stride, int receive_stride)
{
    int *out = calloc(count, send_stride * sizeof(int)), *in = calloc(count, receive_stride * sizeof(int));
    MPI_Datatype send_type, receive_type;

    MPI_Type_vector(count, 1, send_stride, MPI_INT, &send_type);
    MPI_Type_vector(count, 1, receive_stride, MPI_INT, &receive_type);
    MPI_Type_commit(&send_type);
    MPI_Type_commit(&receive_type);
    for (int i = 0; i < count; i++) out[i * send_stride] = i + world_rank + 1;

    MPI_Request request;
    MPI_Isendrecv(out, 1, send_type, next_rank(), 0, in, 1, receive_type, previous_rank(), 0, WORLD, &request);
    MPI_Type_free(&send_type);
    MPI_Type_free(&receive_type);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < count * receive_stride; i++)
        EXPECT_EQUAL(in[i], i % receive_stride ? 0 : i / receive_stride + previous_rank() + 1);
    free(out);
    free(in);
}

static void layouts_differ_at_the_two_ends(void)
{
    for (int count = 3; count < 200000; count *= 37) {
        exchange_strided(count, 1, 3);
        exchange_strided(count, 2, 1);
        exchange_strided(count, 3, 2);
    }
}

static void replacing_in_place(void)
{
    for (int i = 0; i < SIZES; i += 3) {
        unsigned char *data = pattern_new(sizes[i], world_rank);
        MPI_Sendrecv_replace(data, sizes[i], MPI_BYTE, next_rank(), 0, previous_rank(), 0, WORLD, MPI_STATUS_IGNORE);
        expect_pattern(data, sizes[i], previous_rank());
        free(data);
    }
}

static void truncation_writes_nothing_past_the_buffer(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int i = 1; i < SIZES; i++) {
        int bytes = sizes[i], room = i % 4 ? bytes / 2 : 0;
        unsigned char *out = pattern_new(bytes, i), *in = memset(malloc(bytes), GUARD, bytes);
        EXPECT_ERROR(MPI_Sendrecv(out, bytes, MPI_BYTE, next_rank(), 0, in, room, MPI_BYTE, previous_rank(), 0, WORLD,
                                  MPI_STATUS_IGNORE),
                     MPI_ERR_TRUNCATE);
        expect_pattern(in, room, i);
        for (int at = room; at < bytes; at++) EXPECT_EQUAL(in[at], GUARD);
        free(out);
        free(in);
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

/* Each rank sends a seeded mixture of sizes and tags to every rank, and receives with seeded patterns. The model is
 * MPI's rule: a receive gets its source's oldest unreceived message whose tag it accepts. */
enum { PER_PAIR = 60, TAGS = 4 };

static void plan_message(int source, int dest, int index, int *tag, int *bytes)
{
    uint64_t state = ((uint64_t)source * 1000 + dest) * 1000 + index;

    *tag = random_below(&state, TAGS);
    *bytes = sizes[random_below(&state, SIZES - 2)];
}

static void receive_by_the_model(uint64_t *state, bool (*received)[PER_PAIR], unsigned char *in)
{
    int source, index, tag, bytes;

    do source = random_below(state, world_size), index = random_below(state, PER_PAIR);
    while (received[source][index]);
    plan_message(source, world_rank, index, &tag, &bytes);

    MPI_Status status;
    int wanted = random_below(state, 3) ? tag : MPI_ANY_TAG;
    MPI_Recv(in, sizes[SIZES - 1], MPI_BYTE, random_below(state, 3) ? source : MPI_ANY_SOURCE, wanted, WORLD, &status);
    for (source = status.MPI_SOURCE, index = 0;; index++) {
        EXPECT(index < PER_PAIR);
        plan_message(source, world_rank, index, &tag, &bytes);
        if (!received[source][index] && (wanted == MPI_ANY_TAG || wanted == tag)) break;
    }
    EXPECT_EQUAL(status.MPI_TAG, tag);
    EXPECT_EQUAL(count_of(&status, MPI_BYTE), bytes);
    expect_pattern(in, bytes, index);
    received[source][index] = true;
}

static void order_holds_under_wildcards(void)
{
    MPI_Request *sends = calloc(world_size, PER_PAIR * sizeof *sends);
    bool(*received)[PER_PAIR] = calloc(world_size, sizeof *received);
    unsigned char *out[PER_PAIR], *in = malloc(sizes[SIZES - 1]);
    uint64_t state = world_rank;

    for (int index = 0, tag, bytes; index < PER_PAIR; index++) {
        out[index] = pattern_new(sizes[SIZES - 3], index);
        for (int dest = 0; dest < world_size; dest++) {
            plan_message(world_rank, dest, index, &tag, &bytes);
            MPI_Isend(out[index], bytes, MPI_BYTE, dest, tag, WORLD, &sends[dest * PER_PAIR + index]);
        }
    }
    for (int i = 0; i < world_size * PER_PAIR; i++) receive_by_the_model(&state, received, in);
    MPI_Waitall(world_size * PER_PAIR, sends, MPI_STATUSES_IGNORE);
    for (int index = 0; index < PER_PAIR; index++) free(out[index]);
    free(in);
    free(received);
    free(sends);
}

/* More than any provider has room to post at once. */
static void many_long_messages_at_once(void)
{
    enum { COUNT = 300, BYTES = 70000 };
    unsigned char *out = pattern_new(BYTES, world_rank), *in = malloc((size_t)COUNT * BYTES);
    MPI_Request requests[2 * COUNT];

    for (int i = 0; i < COUNT; i++) {
        MPI_Irecv(in + i * BYTES, BYTES, MPI_BYTE, previous_rank(), COUNT - 1 - i, WORLD, &requests[i]);
        MPI_Isend(out, BYTES, MPI_BYTE, next_rank(), i, WORLD, &requests[COUNT + i]);
    }
    MPI_Waitall(2 * COUNT, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < COUNT; i += 13) expect_pattern(in + i * BYTES, BYTES, previous_rank());
    free(out);
    free(in);
}

static void a_matched_probe_hides_its_message(void)
{
    for (int i = 0; i < SIZES; i += 7) {
        unsigned char *out = pattern_new(sizes[i], i), *in = malloc(sizes[i] + 1);
        MPI_Request send;
        MPI_Message message;
        MPI_Status status;
        int found;

        MPI_Issend(out, sizes[i], MPI_BYTE, next_rank(), i, WORLD, &send);
        MPI_Mprobe(previous_rank(), i, WORLD, &message, &status);
        MPI_Iprobe(previous_rank(), i, WORLD, &found, MPI_STATUS_IGNORE);
        EXPECT(!found);
        MPI_Mrecv(in, count_of(&status, MPI_BYTE), MPI_BYTE, &message, &status);
        EXPECT(message == MPI_MESSAGE_NULL);
        EXPECT_EQUAL(status.MPI_TAG, i);
        expect_pattern(in, sizes[i], i);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        free(out);
        free(in);
    }
}

static void the_null_process(void)
{
    MPI_Status status;
    MPI_Message message;
    int value = 5;

    MPI_Bsend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Sendrecv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, &value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    EXPECT(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG && !count_of(&status, MPI_INT));
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, &status);
    EXPECT(message == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(&value, 1, MPI_INT, &message, &status);
    EXPECT(status.MPI_SOURCE == MPI_PROC_NULL && value == 5);
}

static void expect_story(int err, int error_class, const char *words)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;

    EXPECT_EQUAL(class_of(err), error_class);
    MPI_Error_string(err, text, &length);
    if (!strstr(text, words)) FAIL("\"%s\" lacks \"%s\"", text, words);
}

static void no_data_needs_no_datatype(void)
{
    MPI_Status status;
    int count;

    MPI_Sendrecv(NULL, 0, MPI_DATATYPE_NULL, next_rank(), 7, NULL, 0, MPI_DATATYPE_NULL, previous_rank(), MPI_ANY_TAG,
                 WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    EXPECT_EQUAL(status.MPI_TAG, 7);
    EXPECT_EQUAL(count, 0);
}

static void errors_name_the_argument_and_its_value(void)
{
    MPI_Datatype uncommitted;
    int value = 0;

    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Type_contiguous(1, MPI_INT, &uncommitted);
    expect_story(MPI_Send(&value, 1, MPI_INT, 99, 0, WORLD), MPI_ERR_RANK, "MPI_Send: dest is 99");
    expect_story(MPI_Send(&value, -4, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT, "count is -4");
    expect_story(MPI_Send(&value, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD), MPI_ERR_TAG, "tag is -2");
    expect_story(MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER, "null pointer");
    expect_story(MPI_Send(&value, 1, MPI_DATATYPE_NULL, 0, 0, WORLD), MPI_ERR_TYPE, "datatype is MPI_DATATYPE_NULL");
    expect_story(MPI_Send(&value, 1, uncommitted, 0, 0, WORLD), MPI_ERR_TYPE, "MPI_Type_commit");
    expect_story(MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_NULL), MPI_ERR_COMM, "comm is MPI_COMM_NULL");
    expect_story(MPI_Send_c(&value, INT64_MAX, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT, "MPI_Send_c: count");
    expect_story(MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG, "request is a null pointer");
    expect_story(MPI_Bsend(&value, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER, "MPI_Buffer_attach");
    MPI_Type_free(&uncommitted);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(every_size_and_mode), CASE(blocking_ping_pong), CASE(layouts_differ_at_the_two_ends),
          CASE(replacing_in_place), CASE(truncation_writes_nothing_past_the_buffer), CASE(order_holds_under_wildcards),
          CASE(many_long_messages_at_once), CASE(a_matched_probe_hides_its_message), CASE(the_null_process),
          CASE(no_data_needs_no_datatype), CASE(errors_name_the_argument_and_its_value))
