/* What one link may cost, and that it leaves the others alone. An endpoint that is not polled is a peer that computes.
 */
#include "base/clock.h"
#include "base/error.h"
#include "endpoints.h"
#include "ofi/fabric.h"
#include "ofi/library.h"

#include <pthread.h>

static struct endpoint endpoints[MOST_ENDPOINTS];
static struct endpoint *const sender = &endpoints[0];

/* Opens the sender and its peers, each of which gets one packet. */
static void meet(int peers)
{
    endpoint_open(sender, 0);
    for (int i = 1; i <= peers; i++) {
        endpoint_open(&endpoints[i], i);
        CU_ASSERT_FATAL(!ofi_connect(sender->fabric, &sender->links[i], &endpoints[i].address));
        send_to(&endpoints[i], &sender->links[i], 0);
        await_deliveries(&endpoints[i], sender, 1);
    }
}

static void part(int peers)
{
    CU_ASSERT_EQUAL(sender->losses, 0);
    for (int i = 0; i <= peers; i++) {
        CU_ASSERT_EQUAL(endpoints[i].disorders, 0);
        endpoint_close(&endpoints[i]);
    }
}

/* Sends until nothing more will go, up to a limit, and returns the number that the link has carried in all. */
static int flood(struct ofi_link *link, size_t length)
{
    for (int refusals = 0; refusals < 100 && link->packets_sent < 100000; ofi_poll(link->fabric))
        refusals = try_to_send(link, (int)link->packets_sent, length) ? 0 : refusals + 1;
    return (int)link->packets_sent;
}

static void a_flood_stops_at_the_window_and_goes_on_after_it(void)
{
    meet(1);

    int sent = flood(&sender->links[1], 0);
    CU_ASSERT(sent >= 16 && sent <= 1 + 512);
    while (sent < 5000) send_to(&endpoints[1], &sender->links[1], sent++);
    await_deliveries(&endpoints[1], sender, sent);
    part(1);
}

static void peers_that_compute_leave_slots_for_one_that_answers(void)
{
    enum { COMPUTING = 7, HEALTHY };

    meet(HEALTHY);

    size_t longest = sender->address.packet_limit;
    for (int i = 1; i <= COMPUTING; i++) flood(&sender->links[i], longest);
    for (int64_t end = clock_now() + 30 * SECOND; endpoints[HEALTHY].deliveries < 20 && clock_now() < end;) {
        try_to_send(&sender->links[HEALTHY], (int)sender->links[HEALTHY].packets_sent, longest);
        ofi_poll(sender->fabric);
        ofi_poll(endpoints[HEALTHY].fabric);
    }
    CU_ASSERT(endpoints[HEALTHY].deliveries >= 20);
    part(HEALTHY);
}

static void reads_from_a_peer_that_computes_pile_up_on_their_own_link(void)
{
    static int exposed = 42, results[2];
    struct remote_address starts[2];
    struct tally tallies[2] = {0};
    struct region *region;

    meet(2);
    for (int i = 0; i < 2; i++)
        CU_ASSERT_FATAL(!ofi_register(endpoints[i + 1].fabric, &exposed, 4, REGION_WINDOW, &region, &starts[i]));
    for (int i = 0; i < 10000; i++) ofi_read(&sender->links[1], &results[0], 4, starts[0], &tallies[0]);
    CU_ASSERT(ofi_is_backlogged(&sender->links[1]));

    ofi_read(&sender->links[2], &results[1], 4, starts[1], &tallies[1]);
    CU_ASSERT_FATAL(!ofi_has_waiting_transfers(&sender->links[2]));
    for (int i = 1; i >= 0; i--) {
        while (tallies[i].pending) {
            ofi_poll(sender->fabric);
            ofi_poll(endpoints[i + 1].fabric);
        }
        CU_ASSERT(results[i] == 42 && !tallies[i].error);
    }
    CU_ASSERT(!ofi_is_backlogged(&sender->links[1]));
    part(2);
}

/* The provider gives the number of a removed address to the next. */
static void peers_that_are_gone_cost_nothing(void)
{
    uint32_t first_window = 0;

    endpoint_open(sender, 0);
    for (int round = 0; round < 6; round++) {
        struct ofi_link *link = &sender->links[1];
        endpoint_open(&endpoints[1], 1);
        CU_ASSERT_FATAL(!ofi_connect(sender->fabric, link, &endpoints[1].address));
        CU_ASSERT_EQUAL(link->handle, 0);
        send_to(&endpoints[1], link, 0);
        await_deliveries(&endpoints[1], sender, 1);
        while (ofi_is_sending(sender->fabric) || link->pace.asking) {
            ofi_poll(endpoints[1].fabric);
            ofi_poll(sender->fabric);
        }
        if (!round) first_window = link->pace.window;
        CU_ASSERT_EQUAL(link->pace.window, first_window);
        ofi_disconnect(link, MPI_ERR_OTHER);
        *link = (struct ofi_link){0};
        endpoint_close(&endpoints[1]);
    }
    CU_ASSERT(list_is_empty(&sender->fabric->links));
    part(0);
}

/* The peers are endpoints of one process, as its lanes are. */
static void the_endpoints_of_a_process_share_one_limit(void)
{
    enum { PEERS = 8, FIRST_WINDOW = 16, HOARDED_BYTES = 16 << 10 };
    int64_t widened = 0;

    meet(PEERS);
    for (int i = 1; i <= PEERS; i++) {
        while (sender->links[i].pace.asking) {
            ofi_poll(endpoints[i].fabric);
            ofi_poll(sender->fabric);
        }
        widened += sender->links[i].pace.window - FIRST_WINDOW;
    }
    CU_ASSERT(widened > 0 && widened * HOARDED_BYTES <= settings.unexpected_limit / 8);
    part(PEERS);
}

enum { THREADS = 2, THREAD_PACKETS = 2000 };

static void talk_to_oneself(struct endpoint *endpoint)
{
    if (ofi_connect(endpoint->fabric, &endpoint->links[0], &endpoint->address)) return;
    for (int i = 0; i < THREAD_PACKETS; i++) send_to(endpoint, &endpoint->links[0], i);
    await_deliveries(endpoint, endpoint, THREAD_PACKETS);
}

static void *live_beside_the_sender(void *context)
{
    struct endpoint *endpoint = context;
    struct ofi_options options = endpoint_prepare(endpoint, 0);

    if (ofi_open_beside(sender->fabric, &options, &endpoint->fabric, &endpoint->address)) return NULL;
    talk_to_oneself(endpoint);
    endpoint_close(endpoint);
    return NULL;
}

static void threads_open_and_use_their_own_endpoints_at_once(void)
{
    pthread_t threads[THREADS];

    endpoint_open(sender, 0);
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, live_beside_the_sender, &endpoints[1 + i]);
    talk_to_oneself(sender);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i <= THREADS; i++) {
        CU_ASSERT(endpoints[i].deliveries == THREAD_PACKETS && !endpoints[i].disorders && !endpoints[i].losses);
        CU_ASSERT(!ofi_check_reach(&sender->address, &endpoints[i].address, "it"));
    }
    part(0);
}

static void further_endpoints_keep_within_the_locked_memory(void)
{
    struct ofi_options options = endpoint_prepare(&endpoints[1], 1);
    struct ofi_address address;
    struct fabric *second, *third;

    endpoint_open(sender, 0);

    size_t room = libfabric.rxm_endpoints;
    libfabric.rxm_endpoints = 2;
    CU_ASSERT_FATAL(!ofi_open_beside(sender->fabric, &options, &second, &address));
    CU_ASSERT_EQUAL(error_class_of(ofi_open_beside(sender->fabric, &options, &third, &address)), MPI_ERR_NO_MEM);
    ofi_close(second);
    CU_ASSERT_FATAL(!ofi_open_beside(sender->fabric, &options, &third, &address));
    ofi_close(third);
    libfabric.rxm_endpoints = room;
    part(0);
}

UNIT_TESTS(UNIT(further_endpoints_keep_within_the_locked_memory),
           UNIT(a_flood_stops_at_the_window_and_goes_on_after_it),
           UNIT(peers_that_compute_leave_slots_for_one_that_answers),
           UNIT(reads_from_a_peer_that_computes_pile_up_on_their_own_link), UNIT(peers_that_are_gone_cost_nothing),
           UNIT(the_endpoints_of_a_process_share_one_limit), UNIT(threads_open_and_use_their_own_endpoints_at_once))
