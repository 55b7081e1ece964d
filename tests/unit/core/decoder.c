/* Fuzzes the engine with seeded packets from a peer, while sends and receives to it are in every stage. Nothing may be
 * written outside a receive's buffer, and once the peer is given up every request must be complete. */
#include "base/settings.h"
#include "core/lane.h"
#include "runtime/runtime.h"
#include "support/unit.h"

#include <stdlib.h>

enum { ROUNDS = 300, PACKETS = 300, REQUESTS = 8, BUFFER = 256, GUARD = 0x77 };

/* Mostly small, since only those name something that exists. */
static uint64_t random_field(uint64_t *state)
{
    switch (random_below(state, 10)) {
    case 0: return random_next(state);
    case 1: return -(uint64_t)random_below(state, 3);
    case 2:
    case 3: return random_below(state, 2 * BUFFER);
    default: return random_below(state, 4);
    }
}

static void deliver_random_packet(struct peer *peer, uint64_t *state)
{
    const size_t lengths[] = {0, sizeof(int64_t), sizeof(struct offer), sizeof(struct acceptance),
                              random_below(state, BUFFER)};
    uint32_t kind = random_below(state, PACKET_NOTICE + 2);
    size_t length = lengths[random_below(state, COUNT_OF(lengths))];
    struct packet_head head = {kind, random_field(state), 0, (int32_t)random_field(state)};
    uint64_t words[BUFFER / sizeof(uint64_t)];

    for (size_t i = 0; i < COUNT_OF(words); i++) words[i] = random_field(state);
    words[1] = (uint32_t)words[1] | (uint64_t)random_below(state, 5) << 32;

    /* On the heap and of the exact length, for AddressSanitizer to see a read past it. */
    void *payload = memcpy(malloc(MAX(length, 1)), words, length);
    progress_deliver(peer, head, payload, length);
    free(payload);
}

/* The peer is a second mailbox in this process, which nobody reads. */
static struct peer *new_peer(int round, struct mailbox *mailbox)
{
    struct card card = device.lanes->card;
    struct device_card bytes = {0};
    int process;

    card.identity = ((uint64_t)job.id + 1) << 32 | (uint32_t)round;
    CU_ASSERT_FATAL(!mailbox_open(mailbox, card.identity, 2, device.lanes->mailbox.longest_payload));
    card.mailbox = mailbox->name;
    memcpy(&bytes, &card, sizeof card);
    CU_ASSERT_FATAL(!device_introduce(&bytes, &process) && !peer_reach(peer_of(device.lanes, process)));
    device_hold(process, 1);
    return peer_of(device.lanes, process);
}

static void fuzz_one_peer(int round, struct mailbox *mailbox)
{
    struct peer *peer = new_peer(round, mailbox);
    struct group group = {.size = 1, .first = peer->process};
    struct comm comm = {.remote_size = 1, .remote = &group, .lane = device.lanes};
    struct request *requests[REQUESTS];
    unsigned char buffers[REQUESTS][2 * BUFFER];
    uint64_t state = round;

    object_init(&comm.holder.object, OBJECT_COMM, NULL);
    memset(buffers, GUARD, sizeof buffers);
    for (int i = 0; i < REQUESTS; i++) {
        struct partner partner = {&comm, 0, i / 2, CHANNEL_USER};
        struct buffer data = buffer_of_bytes(buffers[i], BUFFER);
        requests[i] = i % 2 ? device_isend(&partner, &data, SEND_SYNCHRONOUS) : device_ireceive(&partner, &data);
    }
    request_cancel(requests[1]);

    /* A violation would end the conversation at once, so it is forgiven until the end. */
    for (int i = 0; i < PACKETS; i++) {
        deliver_random_packet(peer, &state);
        streams_tend(peer->lane);
        peer->error = MPI_SUCCESS;
    }
    device_lose(peer->process, MPI_ERR_OTHER);
    while (device_poll()) continue;

    for (int i = 0; i < REQUESTS; i++) {
        CU_ASSERT_FATAL(!request_is_pending(requests[i]));
        CU_ASSERT(requests[i]->bytes >= 0 && requests[i]->bytes <= BUFFER);
        for (int at = i % 2 ? 0 : BUFFER; at < 2 * BUFFER; at++) CU_ASSERT_FATAL(buffers[i][at] == GUARD);
        request_free(requests[i]);
    }
    receives_forget_all(peer->lane);
}

static void no_packet_does_harm(void)
{
    CU_ASSERT_FATAL(!settings_load() && !runtime_open() && !device_open(false));
    for (int round = 0; round < ROUNDS; round++) {
        static struct mailbox mailbox;

        fuzz_one_peer(round, &mailbox);
        mailbox_close(&mailbox);
    }
    device_close(false);
    runtime_close();
}

UNIT_TESTS(UNIT(no_packet_does_harm))
