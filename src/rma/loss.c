#include "rma/loss.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "recovery/recovery.h"
#include "rma/dialogue.h"
#include "rma/epoch.h"
#include "rma/lock.h"

/* By then the other survivors have heard of the death, and their last direct transfers have landed. */
#define TIME_FOR_NEWS (500 * MILLISECOND)

/* What is left of an abandoned window, to tell those who still send to it. */
struct headstone {
    struct headstone *next;
    struct lane *lane;
    struct notice_head head;
    struct command command;
};

static struct headstone *headstones;

/* A write to memory that is no longer registered would break the connection. */
static void leave_fabric(struct target *target)
{
    if (target->route == ROUTE_FABRIC) target->route = ROUTE_MESSAGES;
    if (target->open_route == ROUTE_FABRIC) target->open_route = ROUTE_MESSAGES;
}

int window_break(struct window *window, int err)
{
    if (window->loss) return err;
    window->loss = err;
    window->lost_at = clock_now();
    window->has_short_flush = false;
    if (window->self) window->self->board->refuses_copies = true;
    targets_visit(window, leave_fabric);
    return err;
}

static void mourn_if_lost(struct target *target)
{
    if (device_lost(target->lane, target->process)) lock_mourn(target);
}

static void hear_of_death(struct comm *comm, int process)
{
    struct window *window = object_of(comm->errors_to, OBJECT_WIN);

    if (!window) return;
    window_break(window, device_lost(comm->lane, process));
    targets_visit(window, mourn_if_lost);
}

void windows_expect_deaths(void)
{
    comms_on_death(hear_of_death);
}

/* ---- Leaving ---- */

static void end_access_epoch(struct window *window)
{
    if (window->epoch == EPOCH_LOCK_ALL) window_unlock_all(window);
    while (window->epoch == EPOCH_LOCK) window_unlock(window->open.items[0]);
    completion_await(&window->open);
}

static void say_gone(struct target *target)
{
    if (!target->dialogue) return;
    dialogue_say(target, COMMAND_GONE, 0, NULL);
    dialogue_send(target);
}

void window_abandon(struct window *window)
{
    struct waiter waiter = {.purpose = "the others to hear of a death"};
    bool is_reached_unseen = window->region || !window_allocates(window);

    if (!window->self) return;
    end_access_epoch(window);
    while (is_reached_unseen && clock_now() < window->lost_at + TIME_FOR_NEWS) device_block(&waiter);
    window->self->board->lock_is_stuck = true;
    lock_drop_claims(window);
    targets_visit(window, say_gone);

    struct headstone headstone = {
        headstones, window->comm->lane, {window_name(window), window->rank}, {.kind = COMMAND_GONE}};
    headstones = memory_duplicate(&headstone, sizeof headstone);
}

void loss_answer_for_window(int process, const void *notice, size_t length)
{
    const struct notice_head *head = notice;
    const struct command *first = (const struct command *)(head + 1);
    size_t shortest = sizeof *head + sizeof *first;

    if (length < shortest || first->kind == COMMAND_GONE) return;
    for (const struct headstone *headstone = headstones; headstone; headstone = headstone->next)
        if (headstone->head.window == head->window)
            device_notify(headstone->lane, process, SERVICE_WINDOWS, &headstone->head, shortest, NULL, 0, 0);
}

void loss_note_departure(struct target *target)
{
    if (target->departure) return;
    target->departure = error_new(MPI_ERR_PROC_ABORTED, "rank %d has freed the window, after a death", target->rank);
    window_break(target->window, target->departure);
}
