/* The shared file pointer: a counter that rank 0 keeps in shared memory. Ranks on its node change it there, and the
 * others ask rank 0 to. */
#pragma once

#include "core/device.h"

#include <stdatomic.h>

/* What other ranks need to reach it. It can be sent as bytes. */
struct pointer_address {
    struct segment_name segment;
    uint32_t number;
};

/* All zeros is one that has not been made. */
struct shared_pointer {
    struct comm *comm;
    struct pointer_address address;
    _Atomic MPI_Offset *value; /* NULL on a rank that has to ask */
    _Atomic MPI_Offset unshared;
};

/* Rank 0 creates it, the others attach to its address, and then, whatever came of that, rank 0 withdraws the address.
 */
int shared_pointer_create(struct shared_pointer *pointer, struct comm *comm);
int shared_pointer_attach(struct shared_pointer *pointer, struct comm *comm, const struct pointer_address *address);
void shared_pointer_withdraw(const struct shared_pointer *pointer);
void shared_pointer_clear(struct shared_pointer *pointer);

/* Moves it, and gives its value from before. If `*request` is not NULL, that arrives with its completion. */
int shared_pointer_start_add(struct shared_pointer *pointer, MPI_Offset distance, MPI_Offset *before,
                             struct request **request);
int shared_pointer_add(struct shared_pointer *pointer, MPI_Offset distance, MPI_Offset *before);
