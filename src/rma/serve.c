/* Everything here comes from the wire. What is malformed or out of bounds is refused, and touches nothing. */
#include "rma/serve.h"

#include "base/memory.h"
#include "rma/atomics.h"
#include "rma/attached.h"
#include "rma/combine.h"
#include "rma/dialogue.h"
#include "rma/epoch.h"
#include "rma/lock.h"
#include "rma/operation.h"

#include <stdlib.h>

static void answer(struct target *origin, bool refused, const struct buffer *data, MPI_Count offset, size_t bytes)
{
    struct dialogue *dialogue = dialogue_with(origin);
    unsigned flags = (refused ? ANSWER_REFUSED : 0) | (dialogue->refused_update ? ANSWER_UPDATE_WAS_REFUSED : 0);

    if (flags && atomics_are_spoilt(origin->window)) flags |= ANSWER_IS_SPOILT;
    dialogue->refused_update = false;
    dialogue_say(origin, COMMAND_ANSWER, flags, refused ? NULL : &(struct cargo){NULL, 0, data, offset, bytes});
}

static struct datatype *named_type(uintptr_t handle)
{
    return handle < PREDEFINED_HANDLES ? object_of((void *)handle, OBJECT_DATATYPE) : NULL;
}

static bool find_update(const struct command *command, const struct slice *slice, struct update *update)
{
    struct datatype *element = named_type(slice->element), *index = named_type(slice->index);
    size_t bytes = slice->bytes, length = command->length - sizeof *slice;

    if (element && index) element = datatype_pair(element, index);
    if (!element || !element->size || bytes % element->size) return false;
    *update = (struct update){(MPI_Op)(uintptr_t)command->value, element, NULL};
    if (update->op != MPI_OP_NULL)
        return can_accumulate(update->op, element) && length == (update->op == MPI_NO_OP ? 0 : bytes);
    update->compare = (const char *)(slice + 1) + bytes;
    return bytes <= SWAP_BYTES_LIMIT && length == 2 * bytes;
}

/* Gives the whole target of the slice's operation, if the slice lies within it and it within the window. */
static bool find_place(struct target *origin, const struct slice *slice, struct buffer *place)
{
    struct window *window = origin->window;
    struct dialogue *dialogue = dialogue_with(origin);
    struct span span;
    MPI_Count size;

    *place = buffer_of_bytes((void *)slice->displacement, slice->count);
    if (slice->described) place->type = dialogue->type;
    if (!place->type || slice->count <= 0 || __builtin_mul_overflow(slice->count, place->type->size, &size) ||
        slice->offset < 0 || slice->offset > size - slice->bytes || !measure_span(place, &span))
        return false;
    if (!window->attachments) {
        place->address = (void *)(window->self->base + slice->displacement);
        return span.first >= 0 && span.end <= window->self->size;
    }
    if (attachments_contain(window->attachments, span.first, span.end)) return true;

    /* The first slice decides for all, so that an operation which is partly outside does nothing at all. */
    if (!slice->offset) dialogue->refusing = !attachments_cover(window->attachments, place, 0, size);
    return !dialogue->refusing && attachments_cover(window->attachments, place, slice->offset, slice->bytes);
}

/* The answer may leave at once, and tells the origin that the update is done. So it comes last, from a copy. */
static void fetch_and_combine(struct target *origin, const struct update *update, const struct buffer *source,
                              const struct buffer *place, const struct slice *slice)
{
    char few[256], *bytes = slice->bytes <= sizeof few ? few : memory_allocate(slice->bytes);
    struct buffer before = buffer_of_bytes(bytes, slice->bytes);

    buffer_pack(place, slice->offset, bytes, slice->bytes);
    combine(update, source, place, slice->offset, slice->bytes);
    answer(origin, false, &before, 0, slice->bytes);
    if (bytes != few) free(bytes);
}

static void serve_slice(struct target *origin, const struct command *command, const struct slice *slice)
{
    struct dialogue *dialogue = dialogue_with(origin);
    struct buffer place;
    struct update update;
    bool sound = !atomics_are_spoilt(origin->window) && command->length >= sizeof *slice &&
                 slice->bytes <= dialogue_room(dialogue) && find_update(command, slice, &update) &&
                 find_place(origin, slice, &place);

    if (!sound && command->kind == COMMAND_FETCH) answer(origin, true, NULL, 0, 0);
    if (!sound && command->kind == COMMAND_UPDATE) dialogue->refused_update = true;
    if (!sound) return;

    struct buffer source = buffer_of_bytes(slice + 1, slice->bytes);
    if (command->kind == COMMAND_UPDATE)
        combine(&update, &source, &place, slice->offset, slice->bytes);
    else if (update.op == MPI_NO_OP)
        answer(origin, false, &place, slice->offset, slice->bytes);
    else
        fetch_and_combine(origin, &update, &source, &place, slice);
}

static void serve_describe(struct target *origin, const struct command *command, const struct type_part *part)
{
    struct dialogue *dialogue = dialogue_with(origin);

    object_release(dialogue->type);
    dialogue->type = NULL;
    if (command->length <= sizeof *part) return;
    if (!part->offset) dialogue->type_length = 0;
    if (part->offset != dialogue->type_length) return;

    size_t length = command->length - sizeof *part;
    char *bytes = realloc(dialogue->type_bytes, dialogue->type_length + length);
    if (!bytes) return;
    memcpy(bytes + dialogue->type_length, part + 1, length);
    dialogue->type_bytes = bytes;
    dialogue->type_length += length;
    if (dialogue->type_length < part->total) return;

    if (datatype_import(bytes, dialogue->type_length, &dialogue->type)) dialogue->type = NULL;
    free(bytes);
    dialogue->type_bytes = NULL;
    dialogue->type_length = 0;
}

static void serve_locate(struct target *origin, const struct command *command, const struct span *span)
{
    struct attachments *attachments = origin->window->attachments;
    struct remote_address remote = {0};
    struct buffer data = buffer_of_bytes(&remote, sizeof remote);
    bool found = attachments && command->length == sizeof *span &&
                 attachments_contain(attachments, span->first, span->end) &&
                 (!command->value || (device_has_remote_memory(origin->lane) &&
                                      attachments_locate(attachments, origin->lane, span->first, &remote)));

    answer(origin, !found, &data, 0, sizeof remote);
}

static void tell_key(struct target *origin)
{
    const struct remote_address *remote = &origin->window->self->remote;

    dialogue_say(origin, COMMAND_KEY, 0, &(struct cargo){.head = remote, .head_length = sizeof *remote});
}

static void take_key(struct target *target, const struct command *command, const struct remote_address *remote)
{
    if (target->key == KEY_ASKED_FOR && command->length == sizeof *remote) target_learn_key(target, *remote);
}

static void serve_command(struct target *sender, const struct command *command)
{
    const void *cargo = command + 1;

    switch (command->kind) {
    case COMMAND_UPDATE:
    case COMMAND_FETCH: serve_slice(sender, command, cargo); break;
    case COMMAND_DESCRIBE: serve_describe(sender, command, cargo); break;
    case COMMAND_LOCATE: serve_locate(sender, command, cargo); break;
    case COMMAND_FLUSH: answer(sender, false, NULL, 0, 0); break;
    case COMMAND_ANSWER: dialogue_take_answer(sender, command->value, cargo, command->length); break;
    case COMMAND_LOCK: lock_claim_for(sender, command->value); break;
    case COMMAND_INSIST: lock_insist_for(sender); break;
    case COMMAND_GRANT: sender->grant = command->value ? GRANT_OUT_OF_TURN : GRANT_IN_TURN; break;
    case COMMAND_UNLOCK: lock_release_for(sender); break;
    case COMMAND_POST: sender->heard.posted = command->value; break;
    case COMMAND_COMPLETE: signals_from_origin(sender)->completed = command->value; break;
    case COMMAND_ASK_KEY: tell_key(sender); break;
    case COMMAND_KEY: take_key(sender, command, cargo); break;
    case COMMAND_DENY: sender->grant = GRANT_DENIED; break;
    case COMMAND_GONE: loss_note_departure(sender); break;
    default: break;
    }
}

/* Returns how many bytes are left, from the first command that has to be postponed. */
static size_t serve_commands(struct target *sender, const char *bytes, size_t length)
{
    struct window *window = sender->window;
    bool takes_board = atomics_are_shared_with_messages(window) && !atomics_are_spoilt(window), has_board = false;
    size_t left = 0;

    for (size_t at = 0; !left && at + sizeof(struct command) <= length;) {
        const struct command *command = (const struct command *)(bytes + at);
        bool touches_memory = command->kind == COMMAND_UPDATE || command->kind == COMMAND_FETCH;

        if (command->length > length - at - sizeof *command) break;
        if (touches_memory && takes_board && !has_board && !(has_board = atomics_try_to_begin_serving(window)))
            left = length - at;
        else
            serve_command(sender, command);
        at += sizeof *command + ROUND_UP((size_t)command->length, 8);
    }
    if (has_board) atomics_end_bulk(window->self);
    dialogue_send(sender);
    return left;
}

static bool resume_commands(struct task *task)
{
    struct dialogue *dialogue = CONTAINER_OF(task, struct dialogue, resuming);
    bool served = false;

    for (; !list_is_empty(&dialogue->postponed); served = true) {
        struct postponed *first = CONTAINER_OF(dialogue->postponed.next, struct postponed, link);
        size_t left = serve_commands(dialogue->target, first->commands, first->length);

        if (left) {
            if (left < first->length) memmove(first->commands, first->commands + first->length - left, left);
            first->length = left;
            device_defer(task);
            break;
        }
        list_remove(&first->link);
        free(first);
    }
    return served;
}

static void postpone(struct dialogue *dialogue, const char *commands, size_t length)
{
    struct postponed *postponed = memory_allocate(sizeof *postponed + length);

    postponed->length = length;
    memcpy(postponed->commands, commands, length);
    list_append(&dialogue->postponed, &postponed->link);
    dialogue->resuming.run = resume_commands;
    dialogue->resuming.lane = dialogue->target->lane;
    device_defer(&dialogue->resuming);
}

void serve_notice(int process, const void *bytes, size_t length)
{
    const struct notice_head *head = bytes;
    struct window *window = length >= sizeof *head ? window_named(head->window) : NULL;

    if (!window) loss_answer_for_window(process, bytes, length);
    if (!window || head->sender < 0 || head->sender >= window->size || head->sender == window->rank) return;
    if (window_process(window, (int)head->sender) != process) return;

    struct target *sender = window_target(window, (int)head->sender);
    size_t left = length - sizeof *head;
    if (!sender->dialogue || list_is_empty(&sender->dialogue->postponed))
        left = serve_commands(sender, (const char *)(head + 1), left);
    if (left) postpone(dialogue_with(sender), (const char *)bytes + length - left, left);
}
