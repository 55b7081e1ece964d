/* What rendezvous.c, stream.c and ahead.c share. */
#pragma once

#include "core/lane.h"

/* On a node, two copies side by side beat the kernel's one only while both cores are free for them. So beyond what a
 * cache holds, a receiver that has such a send of its own under way fetches the data, and asks for no packets. */
enum { LONG_TRANSFER = 512 << 10 };

/* One end of a rendezvous. Packets name it by its number, which is safe to look up. */
struct transfer {
    struct request *request;
    struct peer *peer;
    enum {
        TRANSFER_OFFERED,
        TRANSFER_STREAMING_OUT,
        TRANSFER_STREAMING_IN,
        TRANSFER_FETCHING,
        TRANSFER_IN_FABRIC
    } state;
    bool is_long_send;
    uint32_t number, peers_number, serial;
    MPI_Count bytes, moved;
    struct list link;    /* among the lane's streams */
    struct list of_peer; /* and the peer's transfers */
    struct tally tally;
    struct region *region;

    /* Of a stream that its receiver can fetch */
    uintptr_t source;
    MPI_Count fetched;
    uint32_t packets_heard;
    int64_t silent_since;
};

struct transfer *transfer_new(struct request *request, struct peer *peer, MPI_Count bytes);

/* It finishes when its tally drains. That starts at one, so that a failure while posting cannot end the transfer under
 * its starter. */
void transfer_enter_fabric(struct transfer *transfer);

/* Completes its request, and frees it. */
void transfer_finish(struct transfer *transfer, int err);
void transfer_ask_for_data(struct transfer *transfer, enum acceptance_kind kind, uint64_t tag);
void transfer_say_done(struct peer *peer, uint32_t peers_number, uint32_t serial);

/* Takes a DATA packet, and says whether it fits. */
bool stream_take(struct transfer *transfer, const void *payload, size_t length);

/* Begins to receive on a node, from a sender that has the data at `source` in its memory. */
void stream_receive(struct transfer *transfer, uintptr_t source);
