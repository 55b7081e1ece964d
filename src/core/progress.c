/* The progress loop: takes packets from both transports, sends what has been waiting, and runs deferred work. */
#include "base/memory.h"
#include "core/engine.h"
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
    if (unlikely(engine.observer)) observe_packet(peer, false, head, length);
    switch (head.kind) {
    case PACKET_ACCEPT:
    case PACKET_DATA:
    case PACKET_DONE: rendezvous_continue(peer, head, payload, length); return;
    case PACKET_CANCEL:
    case PACKET_CANCEL_RESULT: cancel_continue(peer, head); return;
    case PACKET_CREDIT:
        if (length != sizeof(int64_t) || *(const uint64_t *)payload > (uint64_t)(peer->card.credit - peer->credit))
            break;
        peer->credit += *(const int64_t *)payload;
        return;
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

static NOINLINE void accept_caller(uint64_t identity)
{
    struct peer *peer = peer_of_identity(identity);
    struct ring_end in;
    int err = mailbox_accept(&in);

    if (!peer) return;
    if (err) {
        peer_lose(peer, err);
        return;
    }
    peer->shm.in = in;
    engine.callers = memory_resize(engine.callers, engine.caller_count + 1, sizeof *engine.callers);
    engine.callers[engine.caller_count++] = peer;
}

/* Stops when the last posted receive is matched: the program will likely post another for the next message, which can
 * then go straight to its buffer. */
static NOINLINE void read_ring(struct peer *peer, const struct cell *cell)
{
    struct ring_end *in = &peer->shm.in;
    bool awaited = engine.matcher.posted.count;

    for (int packets = 0; cell && packets < PACKETS_AT_ONCE; packets++, cell = ring_peek(in)) {
        struct link_packet packet = link_open(&peer->shm, cell);
        if (likely(packet.payload))
            progress_deliver(peer, cell->head, packet.payload, packet.length);
        else
            peer_violates(peer, "a packet that lies outside its memory");
        ring_release(in, packet.length_in_ring);
        if (awaited && !engine.matcher.posted.count) break;
    }
}

FAST_PATH bool progress_poll_rings(void)
{
    bool heard = false;
    uint64_t identity;

    while (unlikely(mailbox_has_caller(&identity))) accept_caller(identity);
    for (int i = 0; i < engine.caller_count; i++) {
        const struct cell *cell = ring_peek(&engine.callers[i]->shm.in);
        if (!cell) continue;
        read_ring(engine.callers[i], cell);
        heard = true;
    }
    return heard;
}

void device_defer(struct task *task)
{
    if (!task->link.next) list_append(&engine.tasks, &task->link);
}

void device_undefer(struct task *task)
{
    if (!task->link.next) return;
    list_remove(&task->link);
    task->link.next = NULL;
}

/* Runs as many as are queued now. The count is no more than a bound, since a task may let other threads in. */
static bool run_tasks(void)
{
    bool achieved = false;
    size_t count = 0;

    list_for_each(link, &engine.tasks) count++;
    while (count-- && !list_is_empty(&engine.tasks)) {
        struct task *task = CONTAINER_OF(engine.tasks.next, struct task, link);
        device_undefer(task);
        achieved |= task->run(task);
    }
    return achieved;
}

static NOINLINE bool do_work(void)
{
    engine.workers++;

    bool achieved = backlogs_flush();
    achieved |= rendezvous_send_streams();
    achieved |= requests_run_continuations();
    if (run_tasks()) {
        requests_run_continuations();
        achieved = true;
    }
    engine.workers--;
    return achieved;
}

bool device_poll(void)
{
    bool happened = progress_poll_rings();

    if (engine.fabric && (!happened || ++engine.turns % TURNS_PER_FABRIC_POLL == 0))
        happened |= ofi_poll(engine.fabric);
    if (!happened) runtime_poll();
    if (engine_has_work()) happened |= do_work();
    return happened;
}
