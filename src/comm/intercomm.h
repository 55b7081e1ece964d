/* Joining two groups, whose leaders can talk, in an intercommunicator. */
#pragma once

#include "core/request.h"

/* What a leader brings: a line to the other leader, or the error that its whole group is to return. */
struct leadership {
    int rank; /* in the local communicator; the only field that matters in the other processes */
    struct partner line;
    int error;
};

/* Collective over `local` and the other group, which may belong to other jobs. */
int intercomm_create(struct comm *local, const struct leadership *leader, struct comm **inter);

/* In place of that, from the leader of a group that a death has kept from beginning. The other group gets an error. */
void intercomm_decline(const struct partner *line);
