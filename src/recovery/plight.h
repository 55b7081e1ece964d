/* A communicator as recovery sees it. Its members are the processes of both its groups, numbered alike everywhere. */
#pragma once

#include "core/device.h"

/* What a communicator keeps once it has met a death, a revocation or an agreement. */
struct plight {
    struct object object;

    int deaths_seen;                /* of all that this process knows */
    int *failed;                    /* its dead members, in the order in which this process learnt of them */
    int failed_count, acknowledged; /* the second counts from the start of those */
    int64_t failed_since;
    int deaths_told, heir_told; /* how many the neighbours have been told of, and who of them knows all */

    bool is_revoked;
    int heir;                /* the member that is to pass the revocation on round the ring */
    struct comm *unanswered; /* a reference to the communicator, until that member has answered */
    struct list link;        /* among such plights */

    struct council *council;
};

struct plight *plight_of(struct comm *comm);

/* Ends every pending and later operation on these channels, given as bits, in `error`. */
void plight_cut(struct comm *comm, unsigned channels, int error);

/* ---- Members ---- */

enum { NO_MEMBER = -1 };

int members_count(const struct comm *comm);
int member_process(const struct comm *comm, int member);
int member_of_process(const struct comm *comm, int process); /* or NO_MEMBER */
int member_self(const struct comm *comm);

/* Which of an intercommunicator's groups it is in: 0 or 1. */
int member_side(const struct comm *comm, int member);

/* The next round the ring that is not lost, or NO_MEMBER when that leads back to this process. */
int member_after(const struct comm *comm, int member);

/* The members through which news spreads: the next that is not lost 1, 2, 4 and so on places ahead. So it reaches all
 * in a logarithmic number of steps, and on as many different ways. Returns how many there are. */
enum { MOST_NEIGHBOURS = 32 };
int members_ahead(const struct comm *comm, int neighbours[MOST_NEIGHBOURS]);
