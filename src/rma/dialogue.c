#include "rma/dialogue.h"

#include "base/error.h"
#include "base/memory.h"
#include "rma/atomics.h"
#include "rma/epoch.h"

enum {
    DRAFT_BYTES = 4096,
    AWAITED_BYTES_LIMIT = 512 * 1024, /* bounds what the target queues for this rank */
};

/* A dialogue has a draft only while it holds something, and nearly always the window's spare one. */
static void release_draft(struct dialogue *dialogue)
{
    struct window *window = dialogue->target->window;

    free(window->spare_draft);
    window->spare_draft = dialogue->draft;
    dialogue->draft = NULL;
    dialogue->draft_length = 0;
    if (!dialogue->awaited_requests) device_undefer(&dialogue->task);
}

static void send_with(struct dialogue *dialogue, const struct buffer *data, MPI_Count offset, size_t bytes)
{
    int err = device_notify(dialogue->target->lane, dialogue->target->process, SERVICE_WINDOWS, dialogue->draft,
                            dialogue->draft_length, data, offset, bytes);

    if (!dialogue->error) dialogue->error = err;
    release_draft(dialogue);
}

void dialogue_send(struct target *target)
{
    if (target->dialogue && target->dialogue->draft) send_with(target->dialogue, NULL, 0, 0);
}

static size_t weight_of(const struct question *question)
{
    return sizeof *question + question->bytes + question->updates_before;
}

static void close_question(struct dialogue *dialogue, int err)
{
    struct question *question = CONTAINER_OF(list_pop(&dialogue->questions), struct question, link);

    dialogue->answered++;
    dialogue->awaited_bytes -= weight_of(question);
    if (question->request) {
        dialogue->awaited_requests--;
        request_complete(question->request, err);
    } else if (!dialogue->error) {
        dialogue->error = err;
    }
    object_release(question->result.type);
    free(question);
}

static int give_up_if(struct dialogue *dialogue, int err)
{
    while (err && !list_is_empty(&dialogue->questions)) close_question(dialogue, err);
    return err;
}

/* MPI_Wait knows nothing of windows, so while a request is awaited this also watches for the loss of its target. */
static bool tend(struct task *task)
{
    struct dialogue *dialogue = CONTAINER_OF(task, struct dialogue, task);
    bool had_draft = dialogue->draft;

    dialogue_send(dialogue->target);
    give_up_if(dialogue, window_rank_lost(dialogue->target->window, dialogue->target->rank));
    if (dialogue->awaited_requests) device_defer(task);
    return had_draft;
}

struct dialogue *dialogue_with(struct target *target)
{
    if (likely(target->dialogue)) return target->dialogue;

    struct dialogue *dialogue = target->dialogue = NEW(struct dialogue);
    dialogue->target = target;
    dialogue->task = (struct task){tend, .lane = target->lane};
    dialogue->notice_limit = device_notice_limit(target->lane, target->process);
    list_init(&dialogue->questions);
    list_init(&dialogue->postponed);
    return dialogue;
}

void dialogue_end(struct target *target)
{
    struct dialogue *dialogue = target->dialogue;

    if (!dialogue) return;
    give_up_if(dialogue, MPI_ERR_WIN);
    device_undefer(&dialogue->task);
    device_undefer(&dialogue->resuming);
    while (!list_is_empty(&dialogue->postponed))
        free(CONTAINER_OF(list_pop(&dialogue->postponed), struct postponed, link));
    object_release(dialogue->described);
    object_release(dialogue->type);
    free(dialogue->type_bytes);
    free(dialogue->draft);
    free(dialogue);
}

static void append(struct dialogue *dialogue, const void *bytes, size_t length)
{
    if (length) memcpy(dialogue->draft + dialogue->draft_length, bytes, length);
    dialogue->draft_length += length;
}

static void open_draft(struct dialogue *dialogue)
{
    struct window *window = dialogue->target->window;
    struct notice_head head = {window_name(window), window->rank};

    dialogue->draft = window->spare_draft ? window->spare_draft : memory_allocate(DRAFT_BYTES);
    window->spare_draft = NULL;
    append(dialogue, &head, sizeof head);
    device_defer(&dialogue->task);
}

void dialogue_say(struct target *target, enum command_kind kind, unsigned value, const struct cargo *cargo)
{
    static const struct cargo nothing;
    struct dialogue *dialogue = dialogue_with(target);

    if (!cargo) cargo = &nothing;

    struct command command = {kind, value, cargo->head_length + cargo->bytes};
    size_t heads = dialogue->draft_length + sizeof command + cargo->head_length, padded = ROUND_UP(cargo->bytes, 8);

    if (heads > DRAFT_BYTES || heads + padded > dialogue->notice_limit) dialogue_send(target);
    if (!dialogue->draft) open_draft(dialogue);
    append(dialogue, &command, sizeof command);
    append(dialogue, cargo->head, cargo->head_length);
    if (dialogue->draft_length + padded > DRAFT_BYTES) {
        send_with(dialogue, cargo->data, cargo->offset, cargo->bytes);
    } else if (padded) {
        char *end = dialogue->draft + dialogue->draft_length;

        memset(end + padded - 8, 0, 8);
        buffer_pack(cargo->data, cargo->offset, end, cargo->bytes);
        dialogue->draft_length += padded;
    }
}

void dialogue_ask(struct target *target, enum command_kind kind, unsigned value, const struct cargo *cargo,
                  const struct question *question)
{
    struct dialogue *dialogue = dialogue_with(target);
    struct question *kept = memory_duplicate(question, sizeof *question);

    object_retain(kept->result.type);
    list_append(&dialogue->questions, &kept->link);
    dialogue->asked++;
    dialogue->awaited_bytes += weight_of(kept);
    dialogue->awaited_requests += kept->request != NULL;
    dialogue->unconfirmed = false;
    if (kind == COMMAND_FLUSH) dialogue->unpaced_bytes = 0;
    dialogue_say(target, kind, value, cargo);
}

static int describe_refusal(const struct target *target, unsigned flags)
{
    if (flags & ANSWER_IS_SPOILT) return atomics_describe_spoilt(target);
    return error_new(MPI_ERR_RMA_RANGE,
                     "an operation reached outside the memory that rank %d has attached to the window\n"
                     "Take the displacement from MPI_Get_address on that rank, and synchronise after MPI_Win_attach.",
                     target->rank);
}

void dialogue_take_answer(struct target *target, unsigned flags, const void *bytes, size_t length)
{
    struct dialogue *dialogue = dialogue_with(target);

    if (list_is_empty(&dialogue->questions)) return;

    struct question *question = CONTAINER_OF(dialogue->questions.next, struct question, link);
    bool refused = flags & ANSWER_REFUSED || length != question->bytes;

    if (flags & ANSWER_UPDATE_WAS_REFUSED && !dialogue->error) dialogue->error = describe_refusal(target, flags);
    if (!refused && length) buffer_unpack(&question->result, question->offset, bytes, length);
    if (question->refused) *question->refused = refused;
    close_question(dialogue, refused && !question->refused ? describe_refusal(target, flags) : MPI_SUCCESS);
}

void dialogue_pace(struct target *target, size_t bytes)
{
    struct dialogue *dialogue = target->dialogue;

    dialogue->unpaced_bytes += sizeof(struct command) + sizeof(struct slice) + bytes;
    if (dialogue->unpaced_bytes < AWAITED_BYTES_LIMIT / 2) return;
    dialogue_ask(target, COMMAND_FLUSH, 0, NULL, &(struct question){.updates_before = dialogue->unpaced_bytes});
}

int dialogue_await_room(struct target *target)
{
    struct dialogue *dialogue = dialogue_with(target);
    struct waiter waiter = waiter_for(target, "room for more one-sided operations");
    int err = MPI_SUCCESS;

    while (!err &&
           (dialogue->awaited_bytes > AWAITED_BYTES_LIMIT || device_is_backlogged(target->lane, target->process)))
        err = block_on(target->window, &waiter);
    return give_up_if(dialogue, err);
}

int dialogue_await_answers(struct target *target)
{
    struct dialogue *dialogue = dialogue_with(target);
    struct waiter waiter = waiter_for(target, "the completion of one-sided operations");
    uint64_t asked = dialogue->asked;
    int err = MPI_SUCCESS;

    dialogue_send(target);
    while (!err && (dialogue->answered < asked || device_is_backlogged(target->lane, target->process)))
        err = block_on(target->window, &waiter);
    return give_up_if(dialogue, err);
}
