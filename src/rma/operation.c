/* Checks an operation against its epoch and its target's bounds, and picks its way there. */
#include "rma/operation.h"

#include "base/error.h"
#include "rma/atomics.h"
#include "rma/attached.h"
#include "rma/epoch.h"

#include <inttypes.h>

enum {
    LONG_RUN_BYTES = 4096,    /* from here, a transfer for each run of a scattered target beats packing them */
    SYSTEM_CALL_BYTES = 2048, /* up to here, a message on a node is cheaper than a system call */
    ROUND_TRIP_BYTES =
        1 << 16, /* from here, asking where attached memory lies costs less than copying through packets */
};

bool measure_span(const struct buffer *buffer, struct span *span)
{
    const struct datatype *type = buffer->type;
    MPI_Aint start, last;

    return !__builtin_add_overflow((MPI_Aint)buffer->address, type->true_lb, &start) &&
           !__builtin_mul_overflow(buffer->count - 1, type->extent, &last) &&
           !__builtin_add_overflow(start, MIN(last, 0), &span->first) &&
           !__builtin_add_overflow(start, MAX(last, 0), &span->end) &&
           !__builtin_add_overflow(span->end, type->true_extent, &span->end);
}

static int check_range(struct operation *operation, MPI_Aint displacement, struct span *span)
{
    struct target *target = operation->target;
    struct attachments *attachments = target->window->attachments;
    MPI_Aint offset;
    bool overflows = __builtin_mul_overflow(displacement, target->unit, &offset);

    operation->place.address = (void *)offset;
    if (overflows || !measure_span(&operation->place, span))
        return error_new(MPI_ERR_RMA_RANGE, "the target buffer at displacement %" PRIdPTR " is beyond any address",
                         displacement);
    if (!attachments && (span->first < 0 || span->end > target->size))
        return error_new(MPI_ERR_RMA_RANGE,
                         "the operation reaches bytes %" PRIdPTR " to %" PRIdPTR
                         " of rank %d's window, which has %" PRIdPTR "\n"
                         "target_disp is %" PRIdPTR ", and counts in that rank's disp_unit of %" PRIdPTR " bytes.",
                         span->first, span->end - 1, target->rank, target->size, displacement, target->unit);
    if (attachments && target == target->window->self && !attachments_contain(attachments, span->first, span->end) &&
        !attachments_cover(attachments, &operation->place, 0, buffer_size(&operation->place)))
        return error_new(MPI_ERR_RMA_RANGE,
                         "the operation reaches addresses %#" PRIxPTR " to %#" PRIxPTR
                         ", which this rank has not attached to the window",
                         span->first, span->end - 1);
    return MPI_SUCCESS;
}

void operation_apply(const struct operation *operation, const struct buffer *place)
{
    if (operation->result.type) buffer_copy(&operation->result, place, operation->bytes);
    combine(&operation->update, &operation->source, place, 0, operation->bytes);
}

static struct buffer place_at_base(const struct operation *operation)
{
    struct buffer place = operation->place;

    place.address = (void *)(operation->target->base + (uintptr_t)place.address);
    return place;
}

/* ---- Order. MPI lets a Get or a Put overtake an earlier update of the same bytes, but programs count on it not
 * happening. So a target keeps the span of its updates that are under way, and what touches that goes behind them. ----
 */

static bool has_atomics_under_way(const struct target *target)
{
    return target->window->atomics == ATOMICS_FABRIC && target->transfers.pending;
}

/* Also gives the short ways back their route. */
static void forget_finished_updates(struct target *target)
{
    if (!dialogue_is_under_way(target->dialogue) && !has_atomics_under_way(target)) target->updated = (struct span){0};
    if (target->updated.first == target->updated.end) target->open_route = target->route;
}

static int note_update(const struct operation *operation, const struct span *span, int err)
{
    struct target *target = operation->target;
    struct span *updated = &target->updated;

    if (!operation->source.type || !target->open_route) return err;
    if (updated->first == updated->end) *updated = *span;
    *updated = (struct span){MIN(updated->first, span->first), MAX(updated->end, span->end)};
    target->open_route = ROUTE_MESSAGES;
    return err;
}

static bool touches_updates(const struct target *target, const struct span *span)
{
    return MAX(span->first, target->updated.first) < MIN(span->end, target->updated.end);
}

/* Atomics are waited for. Messages are not, since one more can follow them. */
static bool must_follow_messages(struct target *target, const struct span *span)
{
    if (!touches_updates(target, span)) return false;
    if (has_atomics_under_way(target)) await_tally(target, &target->transfers, 0);
    return dialogue_is_under_way(target->dialogue);
}

/* ---- Ways ---- */

static int send_messages(struct operation *operation, const struct span *span)
{
    return note_update(operation, span, perform_by_messages(operation));
}

static int start_atomics(struct operation *operation, const struct span *span)
{
    struct target *target = operation->target;
    int err = target->window->loss; /* messages could not take over, since they are not atomic beside these */

    if (!err && touches_updates(target, span) && dialogue_is_under_way(target->dialogue)) {
        completion_confirm_messages(target);
        err = dialogue_await_answers(target);
    }
    return err ? err : note_update(operation, span, perform_by_fabric(operation, target->remote));
}

static int perform_atomic(struct operation *operation, const struct span *span)
{
    struct target *target = operation->target;
    struct window *window = target->window;
    struct datatype *element = operation->update.element;
    struct buffer place = place_at_base(operation);

    if (window->atomics == ATOMICS_PROCESSOR && target->board) return atomics_perform(operation, &place);
    if (window->atomics == ATOMICS_FABRIC && atomics_fit((uintptr_t)buffer_start(&place), element) &&
        fabric_does_atomics_on(window, element))
        return start_atomics(operation, span);
    if (target != window->self) return send_messages(operation, span);
    operation_apply(operation, &place);
    return MPI_SUCCESS;
}

static int count_down(void *context, MPI_Aint displacement, MPI_Count bytes)
{
    MPI_Count *runs_left = context;

    return --*runs_left < 0;
}

static bool has_long_runs(const struct operation *operation)
{
    MPI_Count runs_left = MAX(operation->bytes / LONG_RUN_BYTES, 1);

    return buffer_is_one_run(&operation->place) ||
           !buffer_visit_runs(&operation->place, 0, operation->bytes, count_down, &runs_left);
}

/* A message needs the target's attention, so it is preferred only where the epoch waits for that anyway. */
static bool message_beats_kernel(const struct operation *operation)
{
    enum epoch epoch = operation->target->window->epoch;

    return operation->bytes <= SYSTEM_CALL_BYTES &&
           (epoch == EPOCH_FENCE || (epoch == EPOCH_START && !operation->result.type));
}

static bool suits_messages(const struct operation *operation, bool must_locate)
{
    const struct target *target = operation->target;

    return target->route == ROUTE_MESSAGES || (target->route == ROUTE_KERNEL && message_beats_kernel(operation)) ||
           (must_locate && operation->bytes < ROUND_TRIP_BYTES) || !has_long_runs(operation);
}

/* The answer comes when the target next polls. Only a long transfer is better off waiting for it. */
static int ask_for_key(struct target *target, bool waits)
{
    struct waiter waiter = waiter_for(target, "the key of a window");
    int err = MPI_SUCCESS;

    if (target->key == KEY_UNKNOWN) dialogue_say(target, COMMAND_ASK_KEY, 0, NULL);
    target->key = KEY_ASKED_FOR;
    while (!err && waits && target->key != KEY_KNOWN) err = block_on(target->window, &waiter);
    return err;
}

static int perform_transfer(struct operation *operation, const struct span *span)
{
    struct target *target = operation->target;
    int err = target->key == KEY_KNOWN ? MPI_SUCCESS : ask_for_key(target, operation->bytes >= ROUND_TRIP_BYTES);
    struct remote_address remote = target->remote;

    if (err) return err;
    if (must_follow_messages(target, span)) return send_messages(operation, span);
    if (target->route == ROUTE_MAPPED) {
        struct buffer place = place_at_base(operation);

        operation_apply(operation, &place);
        return MPI_SUCCESS;
    }

    bool must_locate = target->window->attachments && !(target->board && attachments_are_posted(target->board, span));
    if (suits_messages(operation, must_locate)) return send_messages(operation, span);
    if (must_locate) {
        bool refused;

        err = locate_by_message(target, span, &remote, &refused);
        if (err || refused) return err ? err : send_messages(operation, span);
        if (operation->source.type) target->remote = remote; /* a flush may have to read there */
        remote = remote_after(remote, -span->first);
    }
    if (target->route == ROUTE_FABRIC) return perform_by_fabric(operation, remote);
    return target->route == ROUTE_KERNEL && perform_by_kernel(operation) ? MPI_SUCCESS : send_messages(operation, span);
}

static int admit(struct target *target)
{
    int err = likely(target->open_route) ? MPI_SUCCESS : epoch_admit(target);

    if (!err && target->open_route == ROUTE_MESSAGES) forget_finished_updates(target);
    return err;
}

int window_perform(struct operation *operation, MPI_Aint displacement)
{
    struct span span;
    int err = admit(operation->target);

    if (!err && operation->bytes) {
        err = check_range(operation, displacement, &span);
        if (!err) err = operation->atomic ? perform_atomic(operation, &span) : perform_transfer(operation, &span);
    }
    return err;
}

static ALWAYS_INLINE bool takes_another_transfer(const struct target *target)
{
    return target->open_route == ROUTE_FABRIC && target->transfers.pending < MOST_TRANSFERS;
}

/* One of `source` and `result` is NULL. */
static NOINLINE int transfer_bytes(struct target *target, MPI_Aint offset, const void *source, void *result,
                                   size_t bytes)
{
    int err = admit(target);

    if (err || !bytes) return err;
    if (target->open_route == ROUTE_MAPPED || takes_another_transfer(target))
        return source ? window_put(target, offset, source, bytes) : window_get(target, offset, result, bytes);

    struct operation operation = {target, buffer_of_bytes((void *)offset, bytes), .bytes = bytes,
                                  .update = {source ? MPI_REPLACE : MPI_NO_OP, datatype_predefined(MPI_BYTE), NULL}};
    if (source) operation.source = buffer_of_bytes(source, bytes);
    if (result) operation.result = buffer_of_bytes(result, bytes);
    return perform_transfer(&operation, &(struct span){offset, offset + bytes});
}

NOINLINE int window_write(struct target *target, MPI_Aint offset, const void *source, size_t bytes)
{
    if (unlikely(!takes_another_transfer(target) || !bytes)) return transfer_bytes(target, offset, source, NULL, bytes);
    fabric_write(target, source, bytes, remote_after(target->remote, offset), &target->transfers);
    return MPI_SUCCESS;
}

NOINLINE int window_read(struct target *target, MPI_Aint offset, void *result, size_t bytes)
{
    if (unlikely(!takes_another_transfer(target) || !bytes)) return transfer_bytes(target, offset, NULL, result, bytes);
    device_read(target->lane, target->process, result, bytes, remote_after(target->remote, offset), &target->transfers);
    return MPI_SUCCESS;
}
