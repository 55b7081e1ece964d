/* Packets are sent with and without the receiver's secret. */
#include "endpoints.h"

/* A stranger's questions get no answer, so it needs many links to send more than there are receive buffers. */
enum { STRANGE_LINKS = 14, PACKETS_EACH = 15 };

static void packets_without_the_secret_are_dropped(void)
{
    static struct endpoint receiver, sender;

    endpoint_open(&receiver, 0);
    endpoint_open(&sender, 1);

    struct ofi_address guess = receiver.address;
    guess.secret ^= 1;
    for (int i = 1; i <= STRANGE_LINKS; i++) {
        CU_ASSERT_FATAL(!ofi_connect(sender.fabric, &sender.links[i], &guess));
        for (int packet = 0; packet < PACKETS_EACH; packet++) send_to(&receiver, &sender.links[i], -1);
    }
    CU_ASSERT_FATAL(!ofi_connect(sender.fabric, &sender.links[0], &receiver.address));
    send_to(&receiver, &sender.links[0], 7);
    await_deliveries(&receiver, &sender, 1);
    CU_ASSERT_EQUAL(receiver.last_tag, 7);
    CU_ASSERT_EQUAL(receiver.deliveries, 1);
    CU_ASSERT_EQUAL(sender.losses, 0);
    endpoint_close(&sender);
    endpoint_close(&receiver);
}

UNIT_TESTS(UNIT(packets_without_the_secret_are_dropped))
