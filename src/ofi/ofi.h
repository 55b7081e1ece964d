/* The libfabric transport: ordered packets, and transfers between users' buffers, on one FI_EP_RDM endpoint. */
#pragma once

#include "base/list.h"
#include "base/packet.h"

#include <mpi.h>

/* An endpoint, with its own domain, queues and buffers. One thread at a time may use it, its links and its regions.
 * Several can be open, for different threads to use at once. */
struct fabric;

/* With an endpoint's name, it tells which others the endpoint can reach. */
struct ofi_network {
    uint8_t family;      /* of a name that is a socket address, or 0 */
    uint8_t prefix_bits; /* of its subnet */
    uint8_t link_layer;
};

/* As the provider has it. */
struct ofi_name {
    _Alignas(uint64_t) char bytes[64];
};

/* What a process needs in order to send to an endpoint. */
struct ofi_address {
    uint64_t secret;       /* packets without it are dropped */
    uint32_t packet_limit; /* the longest payload, or 0 when the process has no endpoint */
    uint32_t rxm_buffer;   /* rxm refuses a peer whose buffers have another size */
    char provider[20], device[25];
    struct ofi_network network;
    struct ofi_name name;
};

/* The state of the way to and from one process. All zeros is a link that nothing has used. */
struct ofi_link {
    struct fabric *fabric;
    uint64_t handle; /* an fi_addr_t */
    uint64_t secret;
    enum { LINK_UNUSED, LINK_RESOLVED, LINK_READY } state;

    uint32_t packets_sent, packets_delivered;
    uint32_t slots_held, slots_sending; /* of the pool's, and those of them that hold packets */
    struct early_packet *early;         /* those that overtook another, in order */

    struct pace {
        uint32_t pause_at;  /* the value of packets_sent at which pacing.c has to look again */
        uint32_t confirmed; /* how many of our packets the peer is known to have taken */
        uint32_t window;    /* how many more it lets us send */
        uint32_t granted;   /* the same for its packets to us, beyond the first window */
        uint32_t asked_at;  /* how many packets it had sent when it last asked */
        uint8_t owed;       /* the signals that are yet to be sent */
        bool greeting, asking, short_of_slots;
    } pace;

    uint32_t injects_left, posted_count, waiting_count;
    struct list transfers_waiting, transfers_posted;
    struct list stalled;   /* its place among the links that have something to post */
    struct list connected; /* and among all */

    bool probing, warned;
    int probe, silent_looks; /* see watch.c */
    int64_t silence, last_check;
    struct ofi_name name;
};

struct ofi_options {
    uint64_t identity;     /* this process's, which goes with every packet */
    uint32_t packet_limit; /* 0 to suit the provider */
    bool one_host;         /* every peer is on this host, so that loopback will do */

    void *context; /* for the callbacks */

    /* NULL for an identity that cannot be a peer's. */
    struct ofi_link *(*link_of)(void *context, uint64_t identity);
    void (*deliver)(void *context, struct ofi_link *link, const struct packet_head *head, const void *payload,
                    size_t length);
    void (*lose)(void *context, struct ofi_link *link, int error);
};

int ofi_open(const struct ofi_options *options, struct fabric **opened, struct ofi_address *address);

/* A further endpoint on the provider and device of `first`, which another thread may be using. It fails when the
 * adapter or the locked-memory limit has no room for it, and with a provider that cannot have several. */
int ofi_open_beside(const struct fabric *first, const struct ofi_options *options, struct fabric **opened,
                    struct ofi_address *address);

/* Its links must be disconnected. Its regions close with it. */
void ofi_close(struct fabric *fabric);

/* The provider and device, such as "tcp;ofi_rxm (lo)". */
const char *ofi_name(const struct fabric *fabric);

/* An error, which names both devices, unless the two endpoints can talk. `whose` names the other's owner. */
int ofi_check_reach(const struct ofi_address *own, const struct ofi_address *other, const char *whose);

/* Does nothing to a link that is resolved already, as one may be for having received. */
int ofi_connect(struct fabric *fabric, struct ofi_link *link, const struct ofi_address *address);

/* Counts off the link's transfers with `error`, and gives back all that it holds, here and in the provider. It may then
 * be freed, or connected again: it keeps only its counts of packets, which must stay in step with the peer's. */
void ofi_disconnect(struct ofi_link *link, int error);

/* Called several times a second, it loses a peer whose process is gone. It also loses one whose node has been silent
 * for WEFT_PEER_TIMEOUT, and then returns false. */
bool ofi_check_on(struct ofi_link *link);

/* Handles completions, and says whether there were any. */
bool ofi_poll(struct fabric *fabric);

struct ofi_packet {
    struct packet_head head;
    const void *payload; /* it lasts until the next poll or look */
    size_t length;
};

/* Handles at most one completion. If that is the next packet of `sender`, whose link this is, it is given to the caller
 * in place of `deliver`. After a disturbance, anything may have happened that a poll can do. */
enum ofi_look { LOOK_FOUND, LOOK_QUIET, LOOK_DISTURBED };
enum ofi_look ofi_look_for(struct ofi_link *link, uint64_t sender, struct ofi_packet *taken);

/* Whether the provider still has packets or transfers of ours to finish. */
bool ofi_is_sending(const struct fabric *fabric);

/* Whether the provider may have work to do in our polls that no completion will show. */
bool ofi_needs_polling(const struct fabric *fabric);

/* Where to write a payload, and then to send it. Either may find the provider busy, and nothing is sent. */
void *ofi_reserve(struct ofi_link *link);
bool ofi_commit(struct ofi_link *link, struct packet_head head, size_t length);

/* ---- Transfers. Each adds to its tally, and is split at the provider's largest message. Where the provider wants
 * local buffers registered, short reads and writes are copied instead, and so is memory that it refuses. ---- */

struct ofi_abilities {
    bool writes_need_a_read;
    bool orders_writes;
    bool works_unattended;
    bool bulk_by_read; /* bulk data is better fetched with ofi_read than sent under a tag */
};

const struct ofi_abilities *ofi_abilities(const struct fabric *fabric);

/* Whether any of the link's transfers wait for the provider, and whether so many do that no more should be started. */
bool ofi_has_waiting_transfers(const struct ofi_link *link);
bool ofi_is_backlogged(const struct ofi_link *link);

/* Posts a receive under a new tag, for ofi_send_bulk at the other end. False when there is no room for it. */
bool ofi_receive_bulk(struct ofi_link *link, void *local, size_t bytes, uint64_t *tag, struct tally *tally);
void ofi_send_bulk(struct ofi_link *link, const void *local, size_t bytes, uint64_t tag, struct tally *tally);

/* Bulk data may also be sent before its receive is posted, under a tag that both ends work out. The receiver must post
 * that receive as soon as it learns of the data. */
bool ofi_can_send_ahead(const struct ofi_link *link, size_t bytes);
uint64_t ofi_tag_ahead(uint64_t receivers_secret, int sender, uint32_t serial);
void ofi_send_ahead(struct ofi_link *link, const void *local, size_t bytes, uint64_t tag, struct tally *tally);
void ofi_receive_ahead(struct ofi_link *link, void *local, size_t bytes, uint64_t tag, struct tally *tally);

void ofi_read(struct ofi_link *link, void *local, size_t bytes, struct remote_address remote, struct tally *tally);

/* A confirmed write is counted off when it has arrived, and any other when `local` may be reused. */
void ofi_write(struct ofi_link *link, const void *local, size_t bytes, struct remote_address remote, bool confirmed,
               struct tally *tally);

size_t ofi_atomic_limit(const struct fabric *fabric, MPI_Op op, MPI_Datatype type);
void ofi_atomic(struct ofi_link *link, const struct atomic *atomic, struct remote_address remote, struct tally *tally);

/* ---- Registered memory ---- */

enum region_use {
    REGION_SOURCE,      /* this process sends or writes from it */
    REGION_DESTINATION, /* or receives or reads into it */
    REGION_PACKETS,     /* or both */
    REGION_OFFERED,     /* others read it */
    REGION_WINDOW,      /* others read and write it */
};

struct region;

/* `start` may be NULL for memory that only this process names. */
int ofi_register(struct fabric *fabric, const void *base, size_t bytes, enum region_use use, struct region **region,
                 struct remote_address *start);
void ofi_deregister(struct region *region);
