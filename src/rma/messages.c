/* Operations as commands to the target. Each is cut into slices that stand alone, so the target keeps no state for it
 * but the datatype of a scattered buffer, which serves until the next one is described. */
#include "rma/operation.h"

/* Does not wait, so no other thread's commands come between the parts. */
static void describe(struct target *target, struct datatype *type)
{
    struct dialogue *dialogue = dialogue_with(target);
    size_t total, room = dialogue_room(dialogue);
    const void *exported = datatype_export(type, &total);
    struct buffer data = buffer_of_bytes(exported, total);

    for (struct type_part part = {0, total}; part.offset < total; part.offset += room)
        dialogue_say(target, COMMAND_DESCRIBE, 0,
                     &(struct cargo){&part, sizeof part, &data, part.offset, MIN(room, total - part.offset)});
    object_release(dialogue->described);
    dialogue->described = object_retain(type);
}

static void send_slice(struct operation *operation, const struct slice *slice)
{
    struct target *target = operation->target;
    unsigned op = (uintptr_t)operation->update.op;
    struct cargo cargo = {slice, sizeof *slice, &operation->source, slice->offset,
                          operation->source.type ? slice->bytes : 0};
    char both[2 * SWAP_BYTES_LIMIT] = {0};
    struct buffer swap_operands = buffer_of_bytes(both, sizeof both);

    if (operation->update.op == MPI_OP_NULL) {
        memcpy(both, buffer_start(&operation->source), slice->bytes);
        memcpy(both + slice->bytes, operation->update.compare, slice->bytes);
        cargo.data = &swap_operands;
        cargo.bytes *= 2;
    }
    if (slice->described && target->dialogue->described != operation->place.type)
        describe(target, operation->place.type);
    if (!operation->result.type) {
        dialogue_say(target, COMMAND_UPDATE, op, &cargo);
        target->dialogue->unconfirmed = true;
        if (target->window->paces_updates) dialogue_pace(target, slice->bytes);
        return;
    }

    struct question question = {.result = operation->result, .offset = slice->offset, .bytes = slice->bytes};
    if (slice->offset + slice->bytes == operation->bytes) {
        question.request = operation->request;
        operation->request = NULL;
    }
    dialogue_ask(target, COMMAND_FETCH, op, &cargo, &question);
    if (question.request) device_defer(&target->dialogue->task);
}

static struct slice first_slice(const struct buffer *place, const struct datatype *element)
{
    struct slice slice = {(MPI_Aint)place->address, place->count, .described = !buffer_is_one_run(place)};

    if (!slice.described) {
        slice.displacement = (MPI_Aint)buffer_start(place);
        slice.count = buffer_size(place);
    }
    if (object_is_predefined(&element->object)) {
        slice.element = element->object.integer;
    } else {
        slice.element = element->recipe.types[0]->element->object.integer;
        slice.index = element->recipe.types[1]->element->object.integer;
    }
    return slice;
}

int perform_by_messages(struct operation *operation)
{
    const struct datatype *element = operation->update.element;
    struct slice slice = first_slice(&operation->place, element);
    MPI_Count room = dialogue_room(dialogue_with(operation->target));

    if (operation->bytes > room) room -= room % element->size;
    for (; slice.offset < operation->bytes; slice.offset += room) {
        int err = dialogue_await_room(operation->target);

        if (err) return err;
        slice.bytes = MIN(room, operation->bytes - slice.offset);
        send_slice(operation, &slice);
    }
    return MPI_SUCCESS;
}

int locate_by_message(struct target *target, const struct span *span, struct remote_address *remote, bool *refused)
{
    struct question question = {.result = buffer_of_bytes(remote, sizeof *remote), .bytes = sizeof *remote};

    question.refused = refused;
    *refused = true;
    dialogue_ask(target, COMMAND_LOCATE, target->route == ROUTE_FABRIC,
                 &(struct cargo){.head = span, .head_length = sizeof *span}, &question);
    return dialogue_await_answers(target);
}
