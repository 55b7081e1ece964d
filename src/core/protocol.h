/* The packets that engines exchange.
 *
 * A short message is one EAGER packet, paid for with the sender's credit. Any other begins as an OFFER. Once that is
 * matched, the receiver either has or fetches the data and answers DONE, or answers ACCEPT to have it sent: in DATA
 * packets, or by the fabric under a tag. When DATA packets on a node stop coming, the receiver fetches the rest and
 * answers DONE after all. Those two can cross, so the `tag` of each is the offer's serial, and a late one is dropped.
 * Over sockets, a sender that has the credit sends the data right behind its OFFER, and gets no answer.
 */
#pragma once

#include "base/packet.h"

enum packet_kind {
    PACKET_EAGER,         /* an envelope, and the data */
    PACKET_OFFER,         /* an envelope, a struct offer, and with OFFER_ENCLOSED the data */
    PACKET_ACCEPT,        /* about the sender's transfer: a struct acceptance */
    PACKET_DATA,          /* about the receiver's transfer: its next bytes */
    PACKET_DONE,          /* about a transfer: the other end has finished with the buffer */
    PACKET_CREDIT,        /* an int64_t; `tag` is an enum credit_kind */
    PACKET_WISH,          /* an int64_t: the credit that the sender is waiting for */
    PACKET_FAREWELL,      /* `tag` is an enum farewell, and `context` its number */
    PACKET_CANCEL,        /* about a cancellation; `tag` is the number of the message */
    PACKET_CANCEL_RESULT, /* about a cancellation; `tag` says whether it worked, and `source` is the transfer, or -1 */
    PACKET_NOTICE,        /* about a service */
};

enum credit_kind { CREDIT_RETURNED, CREDIT_GRANTED, CREDIT_REFUSED };

enum farewell {
    FAREWELL_NONE,
    FAREWELL_LINGERING, /* it will start nothing new, but something of its own is still open */
    FAREWELL_LEAVING,   /* it needs nothing more, unless it opens another session */
    FAREWELL_FOR_GOOD,
    FAREWELL_ANSWER,
};

enum offer_kind {
    OFFER_PLAIN,
    OFFER_ENCLOSED,   /* a short synchronous message */
    OFFER_CONTIGUOUS, /* the data can be sent under a tag */
    OFFER_READABLE,   /* or read at `place`; on a node, only that */
    OFFER_AHEAD,      /* the data follows under a tag; while it is held, `place` names where it lands */
};

struct offer {
    int64_t bytes;
    uint32_t transfer, kind;
    struct remote_address place;
    uint32_t serial;
};

enum acceptance_kind { ACCEPT_PACKETS, ACCEPT_TAGGED };

struct acceptance {
    int64_t bytes; /* fewer than were offered when the receive is too short */
    uint32_t transfer, kind;
    uint64_t tag;
};

/* What an eager message costs its sender beyond its length: the receiver's record of it and an alias, with malloc's
 * overhead. */
enum { EAGER_OVERHEAD = 256 };
