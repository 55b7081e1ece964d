/* The progress loop: takes packets from both transports, sends what has been waiting, and runs deferred work. */
#include "base/error.h"
#include "base/memory.h"
#include "core/lane.h"
#include "runtime/runtime.h"

enum {
    PACKETS_AT_ONCE = 64,      /* from one ring, before the others have their turn */
    TURNS_PER_FABRIC_POLL = 8, /* while the rings are busy, since polling a provider may be a system call */
};

static notice_handler *notice_handlers[SERVICES];

void device_serve(enum service service, notice_handler *handler)
{
    notice_handlers[service] = handler;
}

static NOINLINE void deliver_control(struct peer *peer, struct packet_head head, const void *payload, size_t length)
{
    peer->controls_received++;
    if (unlikely(device.observer)) observe_packet(peer, false, head, length);
    switch (head.kind) {
    case PACKET_ACCEPT:
    case PACKET_DATA:
    case PACKET_DONE: rendezvous_continue(peer, head, payload, length); return;
    case PACKET_CANCEL:
    case PACKET_CANCEL_RESULT: cancel_continue(peer, head); return;
    case PACKET_CREDIT:
    case PACKET_WISH:
        if (!credit_continue(peer, head, payload, length)) break;
        return;
    case PACKET_FAREWELL: farewell_hear(peer, head); return;
    case PACKET_NOTICE:
        if (head.context >= SERVICES) break;
        if (notice_handlers[head.context]) notice_handlers[head.context](peer->process, payload, length);
        return;
    }
    peer_violates(peer, "a malformed packet");
}

void progress_deliver(struct peer *peer, struct packet_head head, const void *payload, size_t length)
{
    if (likely(head.kind <= PACKET_OFFER))
        receive_packet(peer, head, payload, length);
    else
        deliver_control(peer, head, payload, length);
}

static ALWAYS_INLINE void read_cell(struct peer *peer, const struct cell *cell)
{
    struct link_packet packet = link_open(&peer->shm, cell);

    if (likely(packet.payload))
        progress_deliver(peer, cell->head, packet.payload, packet.length);
    else
        peer_violates(peer, "a packet that lies outside its memory");
    link_release_in_burst(&peer->shm, &packet);
}

/* Stops when the last posted receive is matched: the program will likely post another for the next message, which can
 * then go straight to its buffer. */
static NOINLINE void read_ring(struct peer *peer, const struct cell *cell)
{
    const struct match_table *posted = &peer->lane->matcher.posted;
    bool awaited = posted->count;

    for (int packets = 0; cell && packets < PACKETS_AT_ONCE; packets++, cell = link_peek(&peer->shm)) {
        if (packets) ring_read_ahead(&peer->shm.in.ring);
        read_cell(peer, cell);
        if (awaited && !posted->count) break;
    }
    link_end_burst(&peer->shm);
}

static void drain(struct peer *peer)
{
    for (const struct cell *cell; peer->shm.in.ring.ring && (cell = link_peek(&peer->shm));) read_ring(peer, cell);
}

/* Whoever waits for the messages of a sender that cannot be let in would wait for ever. */
static void admit(struct lane *lane, struct newcomer *newcomer)
{
    struct peer *peer = peer_of_identity(lane, newcomer->identity);

    if (newcomer->error)
        runtime_abort(EXIT_FAILURE, error_story(error_add_context(newcomer->error, "cannot hear from another rank")));
    if (peer) drain(peer);
    mailbox_admit(&lane->mailbox, peer ? &peer->shm : NULL, newcomer);
}

static NOINLINE void tend_mailbox(struct lane *lane)
{
    for (struct newcomer *newcomer = mailbox_tend(&lane->mailbox), *next; newcomer; newcomer = next) {
        next = newcomer->next;
        admit(lane, newcomer);
        free(newcomer);
    }
}

void progress_drain_ring(struct peer *peer)
{
    tend_mailbox(peer->lane);
    drain(peer);
}

FAST_PATH bool progress_poll_rings(struct lane *lane)
{
    const struct links *watched = &lane->mailbox.watched;
    bool heard = false;

    if (unlikely(mailbox_needs_tending(&lane->mailbox))) tend_mailbox(lane);
    for (int i = 0; i < watched->count; i++) {
        const struct cell *cell = link_peek(watched->items[i]);
        if (!cell) continue;
        read_ring(peer_of_link(watched->items[i]), cell);
        heard = true;
    }
    return heard;
}

void device_defer(struct task *task)
{
    if (!task->link.next) list_append(&(task->lane ? task->lane : device.lanes)->tasks, &task->link);
}

void device_undefer(struct task *task)
{
    if (!task->link.next) return;
    list_remove(&task->link);
    task->link.next = NULL;
}

static bool run_first_task(struct lane *lane)
{
    if (list_is_empty(&lane->tasks)) return false;

    struct task *task = CONTAINER_OF(lane->tasks.next, struct task, link);
    bool achieved;

    /* It stays queued while the lock widens, since its owner may withdraw it meanwhile. */
    if (!task->lane && lock_held() >= 0) {
        WITH_WHOLE_LOCK(achieved = run_first_task(lane));
        return achieved;
    }
    device_undefer(task);
    return task->run(task);
}

/* Runs as many as are queued now. The count is no more than a bound, since a task may let other threads in. */
static bool run_tasks(struct lane *lane)
{
    bool achieved = false;
    size_t count = 0;

    list_for_each(link, &lane->tasks) count++;
    while (count--) achieved |= run_first_task(lane);
    return achieved;
}

static NOINLINE bool do_work(struct lane *lane)
{
    lane->workers++;

    bool achieved = backlogs_flush(lane);
    achieved |= streams_tend(lane);
    achieved |= requests_run_continuations(lane);
    if (run_tasks(lane)) {
        requests_run_continuations(lane);
        achieved = true;
    }
    lane->workers--;
    return achieved;
}

static ALWAYS_INLINE bool poll_lane(struct lane *lane, bool hears_news)
{
    bool happened = progress_poll_rings(lane);

    if (lane->fabric && (!happened || ++lane->turns % TURNS_PER_FABRIC_POLL == 0)) happened |= ofi_poll(lane->fabric);
    if (!happened && hears_news) runtime_poll();
    if (lane_has_work(lane)) happened |= do_work(lane);
    return happened;
}

bool lane_poll(struct lane *lane)
{
    return poll_lane(lane, false);
}

bool device_poll(void)
{
    return likely(device.lane_count == 1) ? poll_lane(device.lanes, true) : lanes_poll(false);
}
