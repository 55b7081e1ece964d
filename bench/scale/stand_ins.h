/* A launcher and a libfabric for a job of which only the last ranks exist.
 *
 * The absent ranks are mirrors: what a rank sends to one comes back as from it. That plays their part in any exchange
 * in which both sides do the same, such as a halo exchange or recursive doubling, whatever the protocol. It cannot play
 * a tree or a ring, or data that differs between ranks. Those need a job in which all ranks exist. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct cast {
    int size, per_node;
    int first_real;
    int rank;  /* of this process */
    int owner; /* the process that forked the ranks */
};

/* What Weft has asked of the stand-ins in this process. */
struct demands {
    long packets, bytes, connections, pmix_calls;
};

extern struct cast cast;
extern struct demands demands;

/* The first before the ranks are forked, and the second in each. */
void launcher_open(void);
void launcher_start_rank(int rank);

/* Makes a card or a packet of this rank one of `absent`. */
void mirror(void *bytes, size_t size, int absent);

/* This rank's address in the fabric. As in its identity, the low half is its rank. */
uint64_t fabric_address(void);

/* A rank that waits sleeps ever longer, so that thousands fit on one machine. This wakes it up for the next step. */
void fabric_rouse(void);

_Noreturn __attribute__((format(printf, 1, 2))) void give_up(const char *format, ...);
