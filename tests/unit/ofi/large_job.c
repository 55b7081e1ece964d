/* How libfabric is set up for a job that is too large to run here. */
#include "endpoints.h"
#include "ofi/library.h"
#include "runtime/runtime.h"

enum { RANKS = 16000 };

static void load(void)
{
    job.size = job.local_size = RANKS;
    setenv("FI_PROVIDER", "tcp;ofi_rxm", 1);
    settings_load();
    CU_ASSERT_FATAL(!libfabric_load());
}

/* With a shared receive queue, rxm adds 128 entries for each process of the universe. On mlx5 they have 64 bytes. */
static void the_completion_queue_does_not_grow_with_the_job(void)
{
    load();

    const char *universe = getenv("FI_UNIVERSE_SIZE"), *shares = getenv("FI_OFI_RXM_USE_SRX");
    CU_ASSERT(shares && *shares == '1');
    CU_ASSERT(universe && strtol(universe, NULL, 10) * 128 * 64 <= 8 << 20);
}

static void tcp_saves_nothing_of_any_peer(void)
{
    load();

    const char *saved = getenv("FI_TCP_MAX_SAVED");
    CU_ASSERT(saved && !strcmp(saved, "0"));
}

/* rxm takes in up to 32 packets in a poll. Were fewer taken from it, it would keep the window of every sender. */
static void a_poll_keeps_up_with_rxm(void)
{
    enum { SENDERS = 3, PACKETS = 14, INTAKE = 32 };
    static struct endpoint receiver, senders[SENDERS];
    int most = 0;

    load();
    endpoint_open(&receiver, 0);
    for (int i = 0; i < SENDERS; i++) {
        endpoint_open(&senders[i], 1 + i);
        CU_ASSERT_FATAL(!ofi_connect(senders[i].fabric, &senders[i].links[0], &receiver.address));
        send_to(&receiver, &senders[i].links[0], 0);
        await_deliveries(&receiver, &senders[i], 1 + i);
    }
    for (int i = 0; i < SENDERS; i++)
        for (int sent = 0; sent < PACKETS; ofi_poll(senders[i].fabric)) sent += try_to_send(&senders[i].links[0], 0, 0);
    while (receiver.deliveries < SENDERS * (1 + PACKETS)) {
        int before = receiver.deliveries;
        ofi_poll(receiver.fabric);
        most = MAX(most, receiver.deliveries - before);
    }
    CU_ASSERT(most > INTAKE / 2); /* signals are among them, and the kernel may hand some over late */
    for (int i = 0; i < SENDERS; i++) endpoint_close(&senders[i]);
    endpoint_close(&receiver);
}

UNIT_TESTS(UNIT(a_poll_keeps_up_with_rxm), UNIT(the_completion_queue_does_not_grow_with_the_job),
           UNIT(tcp_saves_nothing_of_any_peer))
