/* Feeds a target's decoder with commands that are nearly right. The device is replaced by the linker's --wrap. */
#include "base/memory.h"
#include "rma/attached.h"
#include "rma/dialogue.h"
#include "rma/epoch.h"
#include "rma/lock.h"
#include "rma/serve.h"
#include "support/unit.h"

enum { MARGIN = 1024, WINDOW_BYTES = 256, SECRET = 0xa5, NOTICE_LIMIT = 512, NOTICES = 100000 };

static struct window *window;
static unsigned char memory[MARGIN + WINDOW_BYTES + MARGIN], *const inside = memory + MARGIN;
static int secrets_sent, answers_with_data;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define STAND_IN(function) __typeof__(function) __wrap_##function
STAND_IN(window_named);
STAND_IN(device_has_remote_memory);
STAND_IN(device_notice_limit);
STAND_IN(device_notify);
STAND_IN(device_defer);
STAND_IN(device_wake);
STAND_IN(device_lost);

struct window *__wrap_window_named(uint64_t name)
{
    return name == 1 ? window : NULL;
}

bool __wrap_device_has_remote_memory(const struct lane *lane)
{
    return false;
}

size_t __wrap_device_notice_limit(struct lane *lane, int process)
{
    return NOTICE_LIMIT;
}

int __wrap_device_notify(struct lane *lane, int process, enum service service, const void *head, size_t head_length,
                         const struct buffer *data, MPI_Count offset, size_t bytes)
{
    static const unsigned char secret[] = {SECRET, SECRET, SECRET, SECRET};

    CU_ASSERT(head_length + bytes <= NOTICE_LIMIT);
    secrets_sent += memmem(head, head_length, secret, sizeof secret) != NULL;
    answers_with_data += head_length > sizeof(struct notice_head) + sizeof(struct command);
    return MPI_SUCCESS;
}

void __wrap_device_defer(struct task *task)
{
}

void __wrap_device_wake(struct lane *lane, int process)
{
}

int __wrap_device_lost(const struct lane *lane, int process)
{
    return MPI_SUCCESS;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static int64_t usually(uint64_t *seed, int64_t value)
{
    static const int64_t extremes[] = {0, -1, 1, INT64_MAX, INT64_MIN, INT32_MAX, INT64_MAX / 8 + 1};

    return random_below(seed, 12) ? value : extremes[random_below(seed, COUNT_OF(extremes))];
}

static int nearly_an_end(uint64_t *seed)
{
    return random_below(seed, 2) * WINDOW_BYTES + random_below(seed, 64) - 32;
}

struct notice {
    struct notice_head head;
    struct command command;
    union {
        struct slice slice;
        struct type_part part;
        char bytes[NOTICE_LIMIT];
    };
};

static void deliver(struct notice *notice, size_t length)
{
    void *exact = memory_duplicate(notice, length); /* so that the sanitizer sees a read past its end */

    serve_notice(1, exact, length);
    free(exact);
}

static void describe_three_ints_backwards(void)
{
    struct recipe recipe = {
        MPI_COMBINER_VECTOR, false, 3, 1, (int64_t[]){3, 1, -2}, (struct datatype *[]){datatype_predefined(MPI_INT)}};
    struct notice notice = {.head = {1, 1}, .command.kind = COMMAND_DESCRIBE};
    struct datatype *type;
    size_t bytes;

    CU_ASSERT_EQUAL_FATAL(datatype_create(&recipe, &type), MPI_SUCCESS);
    datatype_commit(type);

    const void *exported = datatype_export(type, &bytes);
    memcpy(notice.bytes + sizeof notice.part, exported, bytes);
    notice.part = (struct type_part){0, bytes};
    notice.command.length = sizeof notice.part + bytes;
    deliver(&notice, offsetof(struct notice, bytes) + notice.command.length);
    CU_ASSERT_PTR_NOT_NULL(window_target(window, 1)->dialogue->type);
    object_release(type);
}

static void send_a_doubtful_command(uint64_t *seed, MPI_Aint start)
{
    static const MPI_Op ops[] = {MPI_REPLACE, MPI_NO_OP, MPI_BOR, MPI_MAXLOC, MPI_OP_NULL};
    static const MPI_Datatype elements[] = {MPI_BYTE, MPI_INT, MPI_SHORT_INT, MPI_DATATYPE_NULL};
    MPI_Op op = ops[random_below(seed, COUNT_OF(ops))];
    struct notice notice;
    int bytes = 4 * random_below(seed, 6), operands = op == MPI_NO_OP ? 0 : op == MPI_OP_NULL ? 2 * bytes : bytes;

    memset(&notice, 1, sizeof notice);
    notice.head = (struct notice_head){usually(seed, 1), usually(seed, 1)};
    notice.command = (struct command){random_below(seed, random_below(seed, 50) ? 2 : COMMAND_GONE + 3),
                                      usually(seed, (intptr_t)op), usually(seed, sizeof notice.slice + operands)};
    notice.slice = (struct slice){usually(seed, start + nearly_an_end(seed)),
                                  usually(seed, random_below(seed, 32)),
                                  usually(seed, 4 * random_below(seed, 3)),
                                  usually(seed, bytes) & INT32_MAX,
                                  random_below(seed, 2),
                                  usually(seed, (intptr_t)elements[random_below(seed, COUNT_OF(elements))]),
                                  usually(seed, 0)};

    size_t length = offsetof(struct notice, bytes) + sizeof notice.slice + operands;
    deliver(&notice, random_below(seed, 20) ? length : (size_t)random_below(seed, (int)length));
}

static void withstand_commands(struct attachments *attachments)
{
    static struct {
        struct lobby lobby;
        char board[sizeof(struct board) + CACHE_LINE];
    } shared;
    struct comm comm = {.local = group_of_range(0, 1, 2)};
    uint64_t seed = 1;

    memset(&shared, 0, sizeof shared);
    window = NEW(struct window);
    window->comm = &comm;
    window->size = 2;
    window->atomics = ATOMICS_MESSAGES;
    window->attachments = attachments;
    window->segment = (struct segment){&shared.lobby, .board_bytes = sizeof(struct board), .seats = 1};
    board_at(&window->segment, 0)->base = (uintptr_t)inside;
    board_at(&window->segment, 0)->extent.size = WINDOW_BYTES;
    list_init(&window->locks.claims);
    targets_open(window, 0);
    memset(memory, SECRET, sizeof memory);
    memset(inside, 0, WINDOW_BYTES);
    answers_with_data = 0;

    for (int i = 0; i < NOTICES; i++) {
        if (i % 100 == 0) describe_three_ints_backwards();
        send_a_doubtful_command(&seed, attachments ? (MPI_Aint)inside : 0);
    }
    for (int i = 0; i < MARGIN; i++) CU_ASSERT(memory[i] == SECRET && inside[WINDOW_BYTES + i] == SECRET);
    CU_ASSERT_EQUAL(secrets_sent, 0);

    /* Enough commands were sound to reach both ends. */
    CU_ASSERT(answers_with_data > NOTICES / 100);
    CU_ASSERT(inside[0] && inside[WINDOW_BYTES - 1]);
    lock_drop_claims(window);
    targets_close(window);
    object_release(comm.local);
    free(window);
}

static void commands_stay_inside_a_window(void)
{
    withstand_commands(NULL);
}

static void commands_stay_inside_attached_regions(void)
{
    static struct board board;
    struct attachments *attachments = attachments_new();

    CU_ASSERT_EQUAL(attachments_add(attachments, &board, (uintptr_t)inside, 100), MPI_SUCCESS);
    CU_ASSERT_EQUAL(attachments_add(attachments, &board, (uintptr_t)inside + 100, WINDOW_BYTES - 100), MPI_SUCCESS);
    withstand_commands(attachments);
    attachments_free(attachments);
}

UNIT_TESTS(UNIT(commands_stay_inside_a_window), UNIT(commands_stay_inside_attached_regions))
