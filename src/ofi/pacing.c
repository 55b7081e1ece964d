/* When a link may send packets, and the signals by which its two ends settle that.
 *
 * Some providers take a packet before they have connected, and send it only when polled again. So that a send does not
 * return with its message stranded, a link carries nothing until a greeting has gone through.
 *
 * A provider that hoards reads packets faster than they are taken from it, and keeps many KiB for each. There a link
 * has a window: so many packets that the receiver is not known to have taken. Every packet tells how many its sender
 * has taken. With half its window gone for lack of such news, a link asks. The first answer also widens the window, out
 * of a budget that is the receiver's. */
#include "ofi/fabric.h"
#include "ofi/library.h"

#include <stdatomic.h>

enum { FIRST_WINDOW = 16, WIDEST_GRANT = 496, NO_WINDOW = 1 << 30 };

/* Each grant takes a quarter of what is left of the hoard's limit. */
enum { HOARDED_BYTES = 16 << 10, PARTS_OF_REST = 4 };

enum { SIGNAL_GREETING = 1, SIGNAL_QUESTION = 2, SIGNAL_ANSWER = 4 };

struct signal {
    uint64_t mark, sender;
    uint32_t kinds;
    uint32_t sent;          /* of a question: the packets before it */
    uint32_t taken, window; /* of an answer */

    /* Where the answer goes. The engine may not have met the asker yet. */
    uint64_t secret;
    struct ofi_name name;
};

/* By all the endpoints of the process. */
static _Atomic int64_t packets_granted;

static uint32_t grant(void)
{
    int64_t budget = libfabric.short_of_locked_memory ? 0 : libfabric.hoard_limit / HOARDED_BYTES;
    int64_t before = packets_granted, share;

    do share = MIN(MAX(budget - before, 0) / PARTS_OF_REST, WIDEST_GRANT);
    while (!atomic_compare_exchange_weak(&packets_granted, &before, before + share));
    return share;
}

static uint32_t first_window(const struct fabric *fabric)
{
    return fabric->traits->hoards ? FIRST_WINDOW : NO_WINDOW;
}

void pacing_start(struct ofi_link *link)
{
    link->pace.window = first_window(link->fabric);
}

void pacing_stop(struct ofi_link *link)
{
    packets_granted -= link->pace.granted;
    link->pace = (struct pace){.pause_at = link->packets_sent, .confirmed = link->packets_sent};
}

/* ---- Sending signals ---- */

/* A peer need not stay for an answer. */
static void signal_failed(struct ofi_link *link, uint32_t kinds, int error)
{
    if (!(kinds & SIGNAL_ANSWER) || kinds & SIGNAL_GREETING) link_lose(link, error);
}

static void finish_signal(struct fabric *fabric, struct posting *posting, const struct fi_cq_tagged_entry *completion,
                          int error)
{
    struct slot *slot = (struct slot *)posting;
    uint32_t kinds = ((const struct signal *)slot->memory)->kinds;
    struct ofi_link *link = packets_finish_send(fabric, slot, error);

    if (!link) return;
    if (kinds & SIGNAL_GREETING) link->pace.greeting = false;
    if (!error) return;
    link->pace.asking = false;
    signal_failed(link, kinds, error);
}

bool pacing_send_signals(struct ofi_link *link)
{
    struct fabric *fabric = link->fabric;
    struct pace *pace = &link->pace;

    if (!pace->owed || !pool_allows(fabric, 0)) return false;

    bool is_first = link->state == LINK_RESOLVED && fabric->traits->hoards && !pace->asking;
    uint32_t kinds = pace->owed | (is_first ? SIGNAL_QUESTION : 0);
    *(struct signal *)fabric->pool.free->memory = (struct signal){.mark = SIGNAL_MARK,
                                                                  .sender = fabric->options.identity,
                                                                  .kinds = kinds,
                                                                  .sent = link->packets_sent,
                                                                  .taken = pace->asked_at,
                                                                  .window = first_window(fabric) + pace->granted,
                                                                  .secret = fabric->address.secret,
                                                                  .name = fabric->address.name};
    ssize_t error = packets_send_slot(link, sizeof(struct signal), finish_signal);
    if (error == -FI_EAGAIN) {
        pace->owed &= ~SIGNAL_GREETING; /* whoever wants one tries again */
        return false;
    }
    pace->owed = 0;
    if (error) {
        signal_failed(link, kinds, (int)error);
    } else {
        pace->greeting |= kinds & SIGNAL_GREETING;
        pace->asking |= (kinds & SIGNAL_QUESTION) != 0;
    }
    return true;
}

static void owe(struct ofi_link *link, uint8_t kind)
{
    link->pace.owed |= kind;
    pacing_send_signals(link);
    if (link->pace.owed) link_stall(link);
}

void pacing_greet(struct ofi_link *link)
{
    if (!link->pace.greeting) owe(link, SIGNAL_GREETING);
}

NOINLINE bool pacing_go_on(struct ofi_link *link)
{
    struct pace *pace = &link->pace;

    if (link->state == LINK_RESOLVED) pacing_greet(link);
    if (link->state != LINK_READY) return false;
    if (pace->short_of_slots && !pool_allows(link->fabric, link->slots_held)) return false;
    pace->short_of_slots = false;

    uint32_t unconfirmed = link->packets_sent - pace->confirmed, half = pace->window / 2;
    if (unconfirmed >= half && !pace->asking) owe(link, SIGNAL_QUESTION);
    if (unconfirmed >= pace->window) return false;
    pace->pause_at = pace->confirmed + (unconfirmed < half ? half : pace->window);
    return true;
}

/* ---- Taking signals ---- */

/* Buffers are matched in the order of sending, so the packets before a question have left the provider. */
static void answer(struct fabric *fabric, struct ofi_link *link, const struct signal *question)
{
    int err = link_resolve(fabric, link, &question->name, question->secret);

    if (err) {
        fabric->options.lose(fabric->options.context, link, err);
        return;
    }
    if (!link->pace.granted && fabric->traits->hoards) link->pace.granted = grant();
    link->pace.asked_at = question->sent;
    owe(link, SIGNAL_ANSWER);
}

NOINLINE void pacing_take_signal(struct fabric *fabric, const void *bytes, size_t size)
{
    const struct signal *signal = bytes;

    if (size != sizeof *signal || !(signal->kinds & (SIGNAL_QUESTION | SIGNAL_ANSWER))) return;

    struct ofi_link *link = fabric->options.link_of(fabric->options.context, signal->sender);
    if (!link) return;
    if (signal->kinds & SIGNAL_ANSWER) {
        struct pace *pace = &link->pace;
        if (link->packets_sent - signal->taken < link->packets_sent - pace->confirmed) pace->confirmed = signal->taken;
        pace->window = MIN(MAX(signal->window, FIRST_WINDOW), NO_WINDOW);
        pace->asking = false;
    }
    if (signal->kinds & SIGNAL_QUESTION) answer(fabric, link, signal);
}
