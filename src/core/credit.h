/* Flow control: what a lane lets each peer send to it eagerly.
 *
 * Every peer starts with the same small credit, whatever the size of the job. The rest of the budget goes to
 * those that need it: as a wider window while their messages are being received, and as a loan when they run out and
 * ask. */
#pragma once

#include "base/packet.h"

#include <stdbool.h>

struct peer;

struct budget {
    int64_t first_credit;
    int64_t spare;           /* what windows may grow by, and loans be made of */
    int64_t widened, lent;   /* of that */
    int64_t held;            /* the cost of the unexpected messages */
    _Atomic int64_t claimed; /* what the other lanes take it to use of `spare`, which is common to all */
};

/* Of the messages from one peer. */
struct account {
    int64_t owed, owed_at_most; /* for those that were received, and how much of that is worth a packet */
    int64_t window, loan;
    int64_t wish; /* that has not been answered */
};

void budget_open(struct budget *budget, int64_t limit, int lanes);
void account_open(struct peer *peer);
void account_close(struct peer *peer);

/* Gives back what is owed, and answers a wish. It has to wait for a stranger's card. */
void credit_return(struct peer *peer);

/* Widens the window of a peer that can be addressed, as far as the budget allows. */
void credit_widen_to(struct peer *peer, int64_t window);

/* Asks for enough to send a message of this cost, unless it has asked already. */
void credit_wish(struct peer *peer, int64_t cost);

/* Takes a CREDIT or WISH packet, and says whether it was sound. */
bool credit_continue(struct peer *peer, struct packet_head head, const void *payload, size_t length);
