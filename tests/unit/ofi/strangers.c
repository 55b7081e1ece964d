/* An endpoint on loopback sends to itself, with and without its secret. */
#include "base/settings.h"
#include "ofi/ofi.h"
#include "support/unit.h"

#include <stdlib.h>

enum { FLOOD = 200 /* more than there are receive buffers */ };

static struct fabric *fabric;
static struct ofi_link from_anyone;
static int deliveries, last_tag;

static struct ofi_link *link_of(void *context, uint64_t identity)
{
    return &from_anyone;
}

static void deliver(void *context, struct ofi_link *link, const struct packet_head *head, const void *payload,
                    size_t length)
{
    deliveries++;
    last_tag = head->tag;
}

static void lose(void *context, struct ofi_link *link, int error)
{
    CU_FAIL_FATAL("the link was lost");
}

static void send_tag(struct ofi_link *link, int tag)
{
    while (!ofi_reserve(link) || !ofi_commit(link, (struct packet_head){.tag = tag}, 0)) ofi_poll(fabric);
}

static void packets_without_the_secret_are_dropped(void)
{
    static struct ofi_link stranger, member;
    struct ofi_address address, guess;

    setenv("FI_PROVIDER", "tcp", 1);
    settings_load();
    CU_ASSERT_FATAL(!ofi_open(&(struct ofi_options){1, 0, true, NULL, link_of, deliver, lose}, &fabric, &address));
    guess = address;
    guess.secret ^= 1;
    CU_ASSERT_FATAL(!ofi_connect(fabric, &stranger, &guess) && !ofi_connect(fabric, &member, &address));

    for (int i = 0; i < FLOOD; i++) send_tag(&stranger, -1);
    send_tag(&member, 7);
    while (!deliveries) ofi_poll(fabric);
    CU_ASSERT_EQUAL(last_tag, 7);
    CU_ASSERT_EQUAL(deliveries, 1);
    ofi_disconnect(&stranger, MPI_ERR_OTHER);
    ofi_disconnect(&member, MPI_ERR_OTHER);
    ofi_close(fabric);
}

UNIT_TESTS(UNIT(packets_without_the_secret_are_dropped))
