/* A libfabric with tagged messages alone. Between real ranks they are datagrams of Unix sockets. It has the name that
 * FI_PROVIDER gives, or that of verbs, so that Weft takes that provider's packet size and pacing. */
#include "stand_ins.h"

#include <poll.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_tagged.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { LONGEST_MESSAGE = 128 << 10, INJECT_SIZE = 192, QUEUE_SIZE = 1024 };
enum { POLLS_BEFORE_SLEEP = 64, LONGEST_SLEEP_MS = 50, POLLS_OF_A_STALL = 2000 };

/* A posted receive, a message that has none yet, or a completion. */
struct entry {
    TAILQ_ENTRY(entry) link;
    struct fi_cq_tagged_entry completion;
    uint64_t ignored;
};

static TAILQ_HEAD(queue, entry) receives = TAILQ_HEAD_INITIALIZER(receives),
                                unexpected = TAILQ_HEAD_INITIALIZER(unexpected),
                                completions = TAILQ_HEAD_INITIALIZER(completions);

static struct {
    uint64_t tag;
    char bytes[LONGEST_MESSAGE];
} datagram;

static int door = -1, empty_polls;

uint64_t fabric_address(void)
{
    return UINT64_C(0x5ca1ab1e) << 32 | (uint32_t)cast.rank;
}

void fabric_rouse(void)
{
    empty_polls = 0;
}

static bool has_real_neighbours(void)
{
    return cast.first_real / cast.per_node < (cast.size - 1) / cast.per_node;
}

static struct sockaddr_un door_of(int rank)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "weft-simulated-%d-%d", cast.owner, rank);
    return address;
}

/* ---- Messages ---- */

static struct entry *append(struct queue *queue, struct fi_cq_tagged_entry completion, size_t room)
{
    struct entry *entry = calloc(1, sizeof *entry + room);

    entry->completion = completion;
    TAILQ_INSERT_TAIL(queue, entry, link);
    return entry;
}

static bool deliver(struct entry *receive, uint64_t tag, const void *bytes, size_t size)
{
    if ((receive->completion.tag ^ tag) & ~receive->ignored) return false;
    if (size > receive->completion.len) give_up("a message is longer than its receive");
    memcpy(receive->completion.buf, bytes, size);
    receive->completion.len = size;
    receive->completion.tag = tag;
    TAILQ_REMOVE(&receives, receive, link);
    TAILQ_INSERT_TAIL(&completions, receive, link);
    return true;
}

static void take_datagram(size_t size)
{
    struct entry *receive;

    TAILQ_FOREACH(receive, &receives, link)
    if (deliver(receive, datagram.tag, datagram.bytes, size)) return;
    memcpy(append(&unexpected, (struct fi_cq_tagged_entry){.len = size, .tag = datagram.tag}, size) + 1, datagram.bytes,
           size);
}

static ssize_t post_receive(struct fid_ep *endpoint, void *buffer, size_t size, void *descriptor, fi_addr_t source,
                            uint64_t tag, uint64_t ignored, void *context)
{
    struct entry *receive = append(&receives, (struct fi_cq_tagged_entry){context, FI_RECV, size, buffer, 0, tag}, 0);
    struct entry *message;

    receive->ignored = ignored;
    TAILQ_FOREACH(message, &unexpected, link)
    {
        if (!deliver(receive, message->completion.tag, message + 1, message->completion.len)) continue;
        TAILQ_REMOVE(&unexpected, message, link);
        free(message);
        break;
    }
    return 0;
}

static ssize_t inject(struct fid_ep *endpoint, const void *bytes, size_t size, fi_addr_t rank, uint64_t tag)
{
    datagram.tag = tag;
    memcpy(datagram.bytes, bytes, size);
    if ((int)rank < cast.first_real) {
        mirror(datagram.bytes, size, (int)rank);
        take_datagram(size);
    } else {
        struct sockaddr_un address = door_of((int)rank);
        if (sendto(door, &datagram, sizeof tag + size, 0, (struct sockaddr *)&address, sizeof address) < 0)
            return -errno;
    }
    demands.packets++;
    demands.bytes += (long)size;
    empty_polls = 0;
    return 0;
}

static ssize_t post_send(struct fid_ep *endpoint, const void *bytes, size_t size, void *descriptor, fi_addr_t rank,
                         uint64_t tag, void *context)
{
    ssize_t error = inject(endpoint, bytes, size, rank, tag);

    if (!error) append(&completions, (struct fi_cq_tagged_entry){.op_context = context, .flags = FI_SEND}, 0);
    return error;
}

static void listen_for_real_ranks(void)
{
    int sleep = MIN(empty_polls - POLLS_BEFORE_SLEEP, LONGEST_SLEEP_MS);

    if (sleep > 0) poll(&(struct pollfd){door, POLLIN, 0}, 1, sleep);

    ssize_t size = recv(door, &datagram, sizeof datagram, 0);
    if (size > 0) take_datagram(size - sizeof datagram.tag);
}

static ssize_t read_completion(struct fid_cq *queue, void *completion, size_t count)
{
    if (TAILQ_EMPTY(&completions) && door >= 0) listen_for_real_ranks();

    struct entry *first = TAILQ_FIRST(&completions);
    empty_polls = first ? 0 : empty_polls + 1;
    if (empty_polls > POLLS_OF_A_STALL && cast.first_real == cast.size - 1)
        give_up("it waits for a message that no mirror sends; use --all-real");
    if (!first) return -FI_EAGAIN;
    *(struct fi_cq_tagged_entry *)completion = first->completion;
    TAILQ_REMOVE(&completions, first, link);
    free(first);
    return 1;
}

/* ---- Addresses and regions ---- */

static int get_name(fid_t endpoint, void *name, size_t *size)
{
    memcpy(name, &(uint64_t){fabric_address()}, *size = sizeof(uint64_t));
    return 0;
}

static int insert_address(struct fid_av *table, const void *name, size_t count, fi_addr_t *rank, uint64_t flags,
                          void *context)
{
    uint64_t address;

    memcpy(&address, name, sizeof address);
    *rank = (uint32_t)address;
    demands.connections++;
    return 1;
}

static int do_nothing(struct fid *object)
{
    return 0;
}

static int bind_nothing(struct fid *object, struct fid *other, uint64_t flags)
{
    return 0;
}

static int enable(struct fid *endpoint, int command, void *argument)
{
    static bool is_enabled;
    struct sockaddr_un address = door_of(cast.rank);

    if (is_enabled) give_up("the stand-in for libfabric has only one endpoint");
    is_enabled = true;
    if (!has_real_neighbours()) return 0;
    door = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    return bind(door, (struct sockaddr *)&address, sizeof address) ? -errno : 0;
}

static struct fi_ops basics = {.close = do_nothing, .bind = bind_nothing, .control = enable};

static int register_memory(struct fid *domain, const void *base, size_t size, uint64_t access, uint64_t offset,
                           uint64_t key, uint64_t flags, struct fid_mr **region, void *context)
{
    static struct fid_mr any = {.fid.ops = &basics};

    *region = &any;
    return 0;
}

/* ---- Opening ---- */

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **opened, void *context)
{
    static struct fi_ops_cm names = {.getname = get_name};
    static struct fi_ops_tagged tagged = {.recv = post_receive, .send = post_send, .inject = inject};
    static struct fid_ep endpoint = {.fid.ops = &basics, .cm = &names, .tagged = &tagged};

    *opened = &endpoint;
    return 0;
}

static int open_queue(struct fid_domain *domain, struct fi_cq_attr *wishes, struct fid_cq **opened, void *context)
{
    static struct fi_ops_cq calls = {.read = read_completion};
    static struct fid_cq queue = {.fid.ops = &basics, .ops = &calls};

    *opened = &queue;
    return 0;
}

static int open_table(struct fid_domain *domain, struct fi_av_attr *wishes, struct fid_av **opened, void *context)
{
    static struct fi_ops_av calls = {.insert = insert_address};
    static struct fid_av table = {.fid.ops = &basics, .ops = &calls};

    *opened = &table;
    return 0;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **opened, void *context)
{
    static struct fi_ops_domain calls = {.av_open = open_table, .cq_open = open_queue, .endpoint = open_endpoint};
    static struct fi_ops_mr regions = {.reg = register_memory};
    static struct fid_domain domain = {.fid.ops = &basics, .ops = &calls, .mr = &regions};

    *opened = &domain;
    return 0;
}

int fi_fabric(struct fi_fabric_attr *wishes, struct fid_fabric **opened, void *context)
{
    static struct fi_ops_fabric calls = {.domain = open_domain};
    static struct fid_fabric fabric = {.fid.ops = &basics, .ops = &calls};

    *opened = &fabric;
    return 0;
}

/* Every copy is of the one device. */
struct fi_info *fi_dupinfo(const struct fi_info *original)
{
    const char *provider = getenv("FI_PROVIDER");
    struct {
        struct fi_info info;
        struct fi_tx_attr sending;
        struct fi_rx_attr receiving;
        struct fi_ep_attr endpoint;
        struct fi_domain_attr domain;
        struct fi_fabric_attr fabric;
    } *all = calloc(1, sizeof *all);

    all->sending = (struct fi_tx_attr){.inject_size = INJECT_SIZE, .size = QUEUE_SIZE};
    all->receiving.size = QUEUE_SIZE;
    all->endpoint.max_msg_size = LONGEST_MESSAGE;
    all->domain.name = "simulated";
    all->fabric.prov_name = provider ? (char *)provider : "verbs;ofi_rxm";
    all->info = (struct fi_info){.caps = FI_TAGGED | FI_RMA,
                                 .tx_attr = &all->sending,
                                 .rx_attr = &all->receiving,
                                 .ep_attr = &all->endpoint,
                                 .domain_attr = &all->domain,
                                 .fabric_attr = &all->fabric};
    return &all->info;
}

void fi_freeinfo(struct fi_info *info)
{
    free(info);
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags, const struct fi_info *hints,
               struct fi_info **answers)
{
    *answers = fi_dupinfo(NULL);
    return 0;
}

const char *fi_strerror(int error)
{
    return strerror(error);
}

uint32_t fi_version(void)
{
    return FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION);
}
