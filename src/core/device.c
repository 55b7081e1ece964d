/* Opening and closing the device, and its lanes. */
#include "base/error.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/settings.h"
#include "core/events.h"
#include "core/lane.h"
#include "runtime/dynamic.h"
#include "runtime/runtime.h"
#include "shm/porter.h"

enum { LARGEST_EAGER_LIMIT = 16 << 20, EAGER_LIMIT_ON_NODE = 32 << 10 };

struct device device;

/* A hash of the host's name, and of the part of it that WEFT_NODE_SIZE makes a node. */
static uint64_t node_key(void)
{
    uint64_t key = settings.node_size ? device_identity_of(runtime_node_of(job.rank)) : 0;

    for (const char *letter = job.host; *letter; letter++) key = hash_add(key, *letter);
    return key;
}

/* ---- What libfabric's room calls back ---- */

static struct ofi_link *link_of(void *lane, uint64_t identity)
{
    struct peer *peer = peer_of_identity(lane, identity);

    return peer ? &peer->fabric : NULL;
}

static void deliver(void *lane, struct ofi_link *link, const struct packet_head *head, const void *payload,
                    size_t length)
{
    progress_deliver(CONTAINER_OF(link, struct peer, fabric), *head, payload, length);
}

static void lose(void *lane, struct ofi_link *link, int error)
{
    peer_lose(CONTAINER_OF(link, struct peer, fabric), error);
}

static int open_fabric(struct lane *lane, bool one_host)
{
    uint32_t packet_limit = settings.eager_limit ? MAX(settings.eager_limit, NOTICE_MINIMUM) : 0;
    struct ofi_options options = {lane->card.identity, packet_limit, one_host, lane, link_of, deliver, lose};

    if (lane->fabric) return MPI_SUCCESS;
    if (!lane->number) return ofi_open(&options, &lane->fabric, &lane->card.fabric);
    return ofi_open_beside(device.lanes->fabric, &options, &lane->fabric, &lane->card.fabric);
}

int lane_open_fabric(struct lane *lane)
{
    return open_fabric(lane, job.local_size == job.size && runtime_spawns_on_this_host());
}

int device_open_fabric(void)
{
    return open_fabric(device.lanes, false);
}

bool device_starts_with_fabric(void)
{
    return !settings.shm || settings.node_size || !runtime_is_one_node();
}

/* ---- Lanes ---- */

static void note_lack_of_sharing(int err)
{
    if (err && settings.verbose) log_message("this rank will share no memory: %s", error_story(err));
}

static int open_lane(struct lane *lane, int lane_count)
{
    *lane = (struct lane){.number = (int)(lane - device.lanes)};
    list_init(&lane->backlogged_peers);
    list_init(&lane->streams);
    list_init(&lane->failed_landings);
    list_init(&lane->completed);
    list_init(&lane->tasks);
    match_init(&lane->matcher);
    budget_open(&lane->budget, settings.unexpected_limit, lane_count);
    peers_open(lane);

    uint64_t identity = device_identity_of(job.rank);
    int err = mailbox_open(&lane->mailbox, identity, job.local_size, MAX(settings.eager_limit, EAGER_LIMIT_ON_NODE));
    if (!lane->mailbox.memory) return err;
    if (lane->number && (err || !device.lanes->card.realm)) return err ? err : MPI_ERR_NO_MEM;
    if (porter_realm()) note_lack_of_sharing(err);
    lane->card = (struct card){identity,
                               node_key(),
                               err ? 0 : porter_realm(),
                               lane->budget.first_credit,
                               settings.shm,
                               .mailbox = lane->mailbox.name};
    return device_starts_with_fabric() ? lane_open_fabric(lane) : MPI_SUCCESS;
}

static void close_lane(struct lane *lane)
{
    receives_forget_all(lane);
    if (!lane->number) strangers_forget_all();
    peers_close(lane);
    requests_run_continuations(lane);
    if (lane->fabric) ofi_close(lane->fabric);
    ahead_free_failed(lane);
    mailbox_close(&lane->mailbox);
    match_free(&lane->matcher);
    slots_clear(&lane->transfers);
    slots_clear(&lane->cancellations);
    requests_free_spares(lane);
}

static struct lane *lane_numbered(int number)
{
    return &device.lanes[number];
}

int lane_number(const struct lane *lane)
{
    return lane->number;
}

struct lane *device_first_lane(void)
{
    return device.lanes;
}

/* A lane for each core, so that a node has no more endpoints than with a rank on each. */
static int lanes_wanted(bool has_threads)
{
    int64_t wanted = !has_threads || events_wanted ? 1 : settings.lanes ? settings.lanes : job.cores;

    return (int)MIN(MAX(wanted, 1), MOST_LANES);
}

/* A process does with the lanes that it can get, down to a power of two. */
static int open_lanes(int wanted)
{
    static struct lane lanes[MOST_LANES];
    int err = MPI_SUCCESS, opened = 0;

    device.lanes = lanes;
    while (wanted & (wanted - 1)) wanted--;
    while (!err && opened < wanted) {
        err = open_lane(&lanes[device.lane_count++], wanted);
        opened += !err;
    }
    if (!opened) return err;
    while (opened & (opened - 1)) opened--;
    while (device.lane_count > opened) close_lane(&lanes[--device.lane_count]);
    return MPI_SUCCESS;
}

void lanes_unite(void)
{
    lock_split(1);
    bids_offer_lanes(1);
}

static void close_lanes(void)
{
    lanes_unite();
    porter_stop();
    while (device.lane_count) close_lane(&device.lanes[--device.lane_count]);
    device = (struct device){.opening = device.opening + 1};
}

/* ---- Life ---- */

char *device_describe_transports(void)
{
    const struct lane *lane = device.lanes;

    if (!lane->fabric) return memory_format("shared memory");
    return memory_format("%slibfabric %s", settings.shm && lane->card.realm ? "shared memory and " : "",
                         ofi_name(lane->fabric));
}

uint64_t device_realm(void)
{
    return device.lanes->card.realm ? device.lanes->card.realm : ~device_identity_of(job.rank) << 1;
}

int device_open(bool has_threads)
{
    if (settings.eager_limit > LARGEST_EAGER_LIMIT)
        return error_new(MPI_ERR_ARG, "WEFT_EAGER_LIMIT is %lld bytes\nSet it to 16m or less.",
                         (long long)settings.eager_limit);
    note_lack_of_sharing(porter_start());

    int err = open_lanes(lanes_wanted(has_threads));
    if (!err) err = cards_publish();
    if (err) {
        close_lanes();
        return err;
    }
    lock_split(device.lane_count);
    bids_offer_lanes(device.lane_count);
    comms_use_engine(lane_numbered, device_forget_context);
    groups_on_strangers(device_hold);
    muster_open();
    return MPI_SUCCESS;
}

static bool has_data_under_way(struct lane *lane)
{
    if (lane->counters.backlogged_packets || (lane->fabric && ofi_is_sending(lane->fabric))) return true;
    for_each_peer(peer, lane) if (rendezvous_is_moving_data(peer)) return true;
    return false;
}

void device_drain(const struct comm *comm)
{
    struct waiter waiter = {.purpose = "its last messages to leave"};

    while (has_data_under_way(comm->lane)) device_block(&waiter);
}

void device_close(bool tells_job)
{
    farewells_say_for_good(tells_job);
    close_lanes();
}

struct device_counters device_counters(void)
{
    struct device_counters sum = {0};

    for_each_lane(lane)
    {
        lane->counters.posted_receives = lane->matcher.posted.count - (device.observer != NULL);
        lane->counters.unexpected_messages = lane->matcher.unexpected.count;
        for (size_t i = 0; i < sizeof sum / sizeof(uint64_t); i++)
            ((uint64_t *)&sum)[i] += ((const uint64_t *)&lane->counters)[i];
    }
    return sum;
}
