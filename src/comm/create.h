/* Making communicators. Each result is a reference, given up with object_release. */
#pragma once

#include "core/request.h"

/* Collective. A duplicate with no attributes, hints or topology, for a window's or a file's own traffic. */
int comm_duplicate_private(struct comm *comm, struct comm **duplicate);

/* Collective. `*part` is NULL where the colour is MPI_UNDEFINED. */
int comm_split(struct comm *comm, int64_t colour, int key, struct comm **part);

/* The same on an intracommunicator, where a colour holds only within a node. No message leaves one. */
int comm_split_on_node(struct comm *comm, int64_t colour, int key, struct comm **part);

/* Collective over an intracommunicator. The members of `group`, a subset of it, all give that group. A rank that is no
 * member of the one that it gives gets NULL. */
int comm_of_subgroup(struct comm *comm, struct group *group, struct comm **made);

/* Collective. The duplicate has the topology and the copied attributes of `comm`, and none of its hints. */
int comm_duplicate(struct comm *comm, struct comm **duplicate);

/* The same, but the duplicate may be used only when the request has completed. */
int comm_start_duplicate(struct comm *comm, struct comm **duplicate, struct request **request);

/* Collective over `group`, of which this process is a member. `label` tells it from what other threads are making. */
int comm_from_group(struct group *group, uint64_t label, struct comm **comm);

/* Collective. An intracommunicator of both groups, in which the one that is `high` comes last. */
int comm_merge(struct comm *inter, bool high, struct comm **merged);

/* Whether the local group of an intercommunicator is the first of the two, in an order on which both agree. */
bool comm_local_is_first(const struct comm *inter);

/* ---- The steps that they share ---- */

/* Collective. Gives the candidates that the bids of all ranks hold, in both groups. */
int comm_agree_on_bid(struct comm *comm, const struct bid *bid, int *held_by_all);

/* A communicator that is not settled yet. It is an intercommunicator unless `remote` is `local`. */
struct comm *comm_child_of(const struct comm *parent, const struct bid *bid, struct group *local, struct group *remote);

/* Closes the bid, and settles `*made`, which may be NULL. After an error, `err` or its own, that is freed and NULL. */
int comm_conclude(int err, struct bid *bid, int held_by_all, struct comm **made);
