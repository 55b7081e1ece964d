/* Blocking collectives for the library's own use. Each counts as one collective on the communicator. As in MPI, an
 * address may be MPI_IN_PLACE, and on an intercommunicator data goes to the other group. */
#pragma once

#include "core/request.h"
#include "datatype/op.h"

int coll_barrier(struct comm *comm);
int coll_bcast(struct comm *comm, const struct buffer *data, int root);
int coll_allreduce(struct comm *comm, const void *send, const struct buffer *result, struct op *op);
int coll_scan(struct comm *comm, const void *send, const struct buffer *result, struct op *op);

/* In place, of one record. `merge` is given one at a time, and must be commutative. */
int coll_allreduce_record(struct comm *comm, void *record, int64_t bytes, MPI_User_function *merge);

/* `bytes` bytes from each rank. */
int coll_allgather_bytes(struct comm *comm, const void *send, void *receive, MPI_Count bytes);
int coll_alltoall_bytes(struct comm *comm, const void *send, void *receive, MPI_Count bytes);

/* On an intracommunicator: from each rank of this one's node, and from the rank before this one, if there is one. */
int coll_allgather_on_node(struct comm *comm, const void *send, void *receive, MPI_Count bytes);
int coll_shift_bytes(struct comm *comm, const void *send, void *receive, MPI_Count bytes);

/* A bitwise or in place, in a logarithmic number of rounds, in which only the ranks of `team` take part. It does not
 * count as a collective, and is for a private communicator. `bytes` is a multiple of 8. */
struct team;
int coll_merge_among(struct comm *comm, const struct team *team, void *words, MPI_Count bytes);

/* The nonblocking one that making a communicator needs. The caller frees the request. */
int coll_iallreduce(struct comm *comm, const void *send, const struct buffer *result, struct op *op,
                    struct request **request);

/* The error of a rank that hears from `rank` that a collective has failed. */
COLD int error_passed_on(int rank);

/* Has every later collective on the communicator end at once in `error`. */
COLD void coll_refuse(struct comm *comm, int error);

/* The same after one that a death has made fail here. Elsewhere it may have succeeded, and the ranks may then call
 * different ones, whose messages must not meet. */
COLD void coll_note_failure(struct comm *comm, int error);
