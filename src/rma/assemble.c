/* All ranks agree on the window's terms. Those of each node then make its segment, and write their boards. A second
 * agreement spreads any failure, so that all give up together. If there is to be a directory, the hosts of the
 * segments merge their parts of it. Every step takes a logarithmic number of messages, and only the last moves data for
 * every rank. */
#include "rma/assemble.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "coll/coll.h"
#include "coll/placement.h"
#include "core/deputy.h"
#include "rma/hints.h"
#include "rma/targets.h"

#include <unistd.h>

/* Up to here a directory is too small to be worth a question to each target. */
enum { RANKS_OF_SMALL_DIRECTORY = 1024 };

/* Up to here it is worth sparing a target that needs no attention otherwise. Beyond, its progress thread answers. */
enum { RANKS_OF_LARGE_DIRECTORY = 8192 };

/* Each of these becomes its highest value on any rank. */
struct terms {
    int64_t seats, divides_node;
    int64_t size, negated_size, unit, negated_unit, negated_rank_with_memory;
    int64_t packs, shuns_fabric_atomics, wants_keys;
};

struct outcome {
    int64_t failure; /* an error class, and below it the rank */
    int64_t unregistered;
};

/* What a rank wants of the segment. */
struct share {
    size_t size, alignment;
};

struct assembly {
    struct window *window;
    const struct placement *placement;
    struct team node; /* those that share this rank's segment. The first is its host. */
    struct terms terms;
    bool lists_keys, lists_extents;
    struct share share;
    struct segment_part part; /* that holds the share */
    size_t directory_offset;
};

static int agree_on_highest(struct window *window, void *numbers, size_t bytes)
{
    struct buffer data = {numbers, bytes / sizeof(int64_t), datatype_predefined(MPI_INT64_T)};

    return coll_allreduce(window->comm, MPI_IN_PLACE, &data, object_of(MPI_MAX, OBJECT_OP));
}

static bool wants_keys(const struct window *window)
{
    enum { RMA_KEYS_AUTO, RMA_KEYS_DIRECTORY };

    if (settings.rma_keys != RMA_KEYS_AUTO) return settings.rma_keys == RMA_KEYS_DIRECTORY;
    if (!device_works_unattended(window->comm->lane)) return window->size <= RANKS_OF_SMALL_DIRECTORY;
    return window->size <= RANKS_OF_LARGE_DIRECTORY || settings.progress_thread == DEPUTY_OFF;
}

static int agree_on_terms(struct assembly *assembly, struct extent extent)
{
    enum { RMA_ATOMICS_AUTO };
    struct window *window = assembly->window;
    struct terms *terms = &assembly->terms;

    *terms = (struct terms){
        .seats = assembly->node.size,
        .divides_node = assembly->node.size < assembly->placement->node.size,
        .size = extent.size,
        .negated_size = -extent.size,
        .unit = extent.unit,
        .negated_unit = -extent.unit,
        .negated_rank_with_memory = -(extent.size ? window->rank : window->size),
        .packs =
            window->flavor == MPI_WIN_FLAVOR_SHARED && !info_get_switch(window->hints, "alloc_shared_noncontig", false),
        .shuns_fabric_atomics = window->attachments || settings.rma_atomics != RMA_ATOMICS_AUTO ||
                                !info_get_switch(window->hints, "acc_single_intrinsic", false),
        .wants_keys = wants_keys(window),
    };
    int err = agree_on_highest(window, terms, sizeof *terms);
    if (err) return err;

    window->paces_updates = window_allocates(window) && terms->seats > 1;
    window->directory.common = extent;
    window->first_with_memory = (int)-terms->negated_rank_with_memory;
    if (window->first_with_memory == window->size) window->first_with_memory = MPI_UNDEFINED;
    if (!window_spans_segments(window) || window->attachments) return MPI_SUCCESS;
    assembly->lists_extents = terms->size != -terms->negated_size || terms->unit != -terms->negated_unit;
    assembly->lists_keys = terms->wants_keys || assembly->lists_extents || !terms->shuns_fabric_atomics;
    return MPI_SUCCESS;
}

/* Gives everybody the outcome of this rank's last step. */
static int agree_on_outcome(struct window *window, int own_err, struct outcome *outcome)
{
    outcome->failure = own_err ? (int64_t)error_class_of(own_err) << 32 | window->rank : 0;

    int err = agree_on_highest(window, outcome, sizeof *outcome);
    if (err || !outcome->failure) return err;

    /* Any rank's error may be the one that the user sees. */
    int culprit = (int)(uint32_t)outcome->failure;
    char story[MPI_MAX_ERROR_STRING] = "";
    struct buffer text = buffer_of_bytes(story, sizeof story);
    if (error_story(own_err)) strcpy(story, error_story(own_err));
    err = coll_bcast(window->comm, &text, culprit);
    if (own_err || err) return own_err ? own_err : err;
    return error_new((int)(outcome->failure >> 32), "rank %d could not get its part of the window: %s", culprit, story);
}

/* ---- The node's segment ---- */

/* Adds the ranks' memory to `*bytes`, and finds this rank's part. */
static int lay_out_shares(struct assembly *assembly, const struct share *shares, size_t *bytes)
{
    size_t page = sysconf(_SC_PAGESIZE);
    bool packs = assembly->terms.packs;

    for (int seat = 0; seat < assembly->node.size; seat++) {
        const struct share *share = &shares[seat];
        size_t alignment = share->size >= page || packs ? page : MIN(share->alignment, page);

        if (seat == 0 || !packs) *bytes = ROUND_UP(*bytes, MAX(alignment, CACHE_LINE));

        /* Mappings are aligned only to a page. For more, the owner picks its place within some slack. */
        size_t slack = !packs && share->alignment > page ? share->alignment : 0;
        if (seat == assembly->node.rank) assembly->part = (struct segment_part){*bytes, share->size + slack};
        if (__builtin_add_overflow(*bytes, share->size + slack, bytes) || *bytes > PTRDIFF_MAX)
            return error_new(MPI_ERR_NO_MEM, "the ranks of this node ask for more than 2^63 bytes");
    }
    return MPI_SUCCESS;
}

static size_t directory_bytes(const struct assembly *assembly)
{
    return assembly->window->size *
           (assembly->lists_keys * sizeof(struct remote_address) + assembly->lists_extents * sizeof(struct extent));
}

static int lay_out_segment(struct assembly *assembly, size_t *bytes)
{
    struct window *window = assembly->window;

    assembly->directory_offset = sizeof(struct lobby) + window->segment.seats * window->segment.board_bytes;
    *bytes = ROUND_UP(assembly->directory_offset + directory_bytes(assembly), CACHE_LINE);
    assembly->part.offset = *bytes;
    if (!window_allocates(window)) return MPI_SUCCESS;

    struct share *shares = NEW_ARRAY(struct share, assembly->node.size);
    shares[assembly->node.rank] = assembly->share;

    int err = coll_merge_among(window->comm, &assembly->node, shares, assembly->node.size * sizeof *shares);
    if (!err) err = lay_out_shares(assembly, shares, bytes);
    free(shares);
    return err;
}

/* A board that nobody else sees, and no memory beside it, is not worth a mapping. */
static int allocate_lone_board(struct segment *segment, size_t bytes)
{
    segment->lobby = aligned_alloc(CACHE_LINE, bytes);
    if (!segment->lobby) return error_new(MPI_ERR_NO_MEM, "there is no memory left for a window");
    memset(segment->lobby, 0, bytes);
    return MPI_SUCCESS;
}

/* The host creates it, and the others attach it. Where the host fails they are left without one, and it alone says so.
 * The boards and the directory come before the host's part, and it commits them too. */
static int map_segment(struct assembly *assembly, size_t bytes, struct segment_name *name)
{
    struct window *window = assembly->window;
    struct {
        struct segment_name name;
        int64_t exists;
    } offer = {0};
    bool is_host = assembly->node.rank == 0;
    void *memory = NULL;
    struct segment_part own = assembly->part;
    if (is_host) own = (struct segment_part){0, own.offset + own.bytes};

    int err = is_host ? device_segment_create_part(bytes, own, &memory, &offer.name) : MPI_SUCCESS;

    offer.exists = is_host && !err;

    int lost = coll_merge_among(window->comm, &assembly->node, &offer, sizeof offer);
    *name = offer.name;
    if (!lost && !is_host && offer.exists) err = device_segment_attach_part(name, bytes, own, &memory);
    if (!err && memory) {
        window->segment.lobby = memory;
        window->segment.bytes = bytes;
    }
    return err ? err : lost;
}

/* An empty part has no address, unless its neighbours in a packed window give it one. */
static void place_own_memory(const struct assembly *assembly, struct board *board)
{
    uintptr_t segment = (uintptr_t)assembly->window->segment.lobby;

    board->base = segment + assembly->part.offset;
    if (!assembly->terms.packs)
        board->base = assembly->share.size ? ROUND_UP(board->base, assembly->share.alignment) : 0;
    board->offset = board->base - segment;
}

/* What cannot be registered, such as constant data or more than may be locked, is reached by messages. */
static struct remote_address register_own_memory(struct window *window, uintptr_t base, size_t bytes)
{
    struct remote_address remote = {0};
    bool registered = window_spans_segments(window) && device_has_remote_memory(window->comm->lane) &&
                      (!bytes || !device_register(window->comm->lane, (void *)base, bytes, &window->region, &remote));

    return registered ? remote : (struct remote_address){.address = UNREGISTERED};
}

/* After this, the window can serve messages. They may come as soon as this rank has entered the last agreement. */
static int open_own_memory(const struct assembly *assembly, void *base, struct extent extent)
{
    struct window *window = assembly->window;
    struct directory *directory = &window->directory;
    struct board *board = board_at(&window->segment, assembly->node.rank);

    board->base = (uintptr_t)base;
    if (window_allocates(window)) place_own_memory(assembly, board);
    board->rank = window->rank;
    board->extent = extent;
    board->remote = register_own_memory(window, board->base, extent.size);
    if (assembly->lists_keys) {
        directory->remotes = (struct remote_address *)((char *)window->segment.lobby + assembly->directory_offset);
        directory->remotes[window->rank] = board->remote;
    }
    if (assembly->lists_extents) {
        directory->extents = (struct extent *)(directory->remotes + window->size);
        directory->extents[window->rank] = extent;
    }
    targets_open(window, assembly->node.rank);
    return MPI_SUCCESS;
}

static int open_segment(struct assembly *assembly, void *base, struct extent extent, struct outcome *outcome)
{
    struct window *window = assembly->window;
    struct segment *segment = &window->segment;
    struct segment_name name = {0};
    size_t bytes;
    int err = lay_out_segment(assembly, &bytes);

    if (!err && segment->seats == 1 && !window_allocates(window))
        err = allocate_lone_board(segment, bytes);
    else if (!err)
        err = map_segment(assembly, bytes, &name);
    if (!err && segment->lobby) err = open_own_memory(assembly, base, extent);
    outcome->unregistered = !window->self || window->self->remote.address == UNREGISTERED;
    err = agree_on_outcome(window, err, outcome);
    if (assembly->node.rank == 0 && segment->bytes) device_segment_withdraw(&name);
    return err;
}

/* ---- The directory ---- */

/* Each segment has the entries of its own ranks, and zeros for the rest. */
static int merge_among_hosts(const struct assembly *assembly, const struct team *hosts)
{
    return coll_merge_among(assembly->window->comm, hosts, assembly->window->directory.remotes,
                            directory_bytes(assembly));
}

/* Where some ranks of a node cannot share memory, the placement does not show who the hosts are. */
static int merge_among_volunteers(const struct assembly *assembly)
{
    struct window *window = assembly->window;
    int *ranks = NEW_ARRAY(int, window->size), is_host = assembly->node.rank == 0;
    struct team hosts = team_of_members(ranks);
    int err = coll_allgather_bytes(window->comm, &is_host, ranks, sizeof is_host);

    for (int rank = 0; rank < window->size; rank++) {
        if (rank == window->rank) hosts.rank = hosts.size;
        if (ranks[rank]) ranks[hosts.size++] = rank;
    }
    if (!err && is_host) err = merge_among_hosts(assembly, &hosts);
    free(ranks);
    return err;
}

static int complete_directory(const struct assembly *assembly)
{
    if (assembly->terms.seats == 1) return merge_among_hosts(assembly, &assembly->placement->all);
    if (assembly->terms.divides_node) return merge_among_volunteers(assembly);
    return assembly->node.rank == 0 ? merge_among_hosts(assembly, &assembly->placement->leaders) : MPI_SUCCESS;
}

static int assemble(struct assembly *assembly, void *base, struct extent extent)
{
    struct window *window = assembly->window;
    struct outcome outcome = {0};
    int err = agree_on_terms(assembly, extent);

    if (!err && window->flavor == MPI_WIN_FLAVOR_SHARED && window_spans_segments(window))
        err = error_new(MPI_ERR_RMA_SHARED, "the ranks of the communicator are on more than one node\n"
                                            "Divide it with MPI_Comm_split_type and MPI_COMM_TYPE_SHARED first.");
    if (!err) err = open_segment(assembly, base, extent, &outcome);
    if (!err && assembly->lists_keys) err = agree_on_outcome(window, complete_directory(assembly), &outcome);

    if (!assembly->terms.shuns_fabric_atomics && !outcome.unregistered) window->atomics = ATOMICS_FABRIC;
    return err;
}

/* `ranks` has room for all of the node. A shared window is shared whatever the route of messages. */
static struct team find_neighbours(const struct window *window, const struct team *node, int *ranks)
{
    struct team neighbours = team_of_members(ranks);

    for (int i = 0; i < node->size; i++) {
        int rank = node->size == 1 ? window->rank : team_member(node, i);

        if (rank == window->rank) neighbours.rank = neighbours.size;
        if (window->flavor == MPI_WIN_FLAVOR_SHARED || device_is_near(window->comm->lane, window_process(window, rank)))
            ranks[neighbours.size++] = rank;
    }
    return neighbours;
}

int window_assemble(struct window *window, void *base, struct extent extent)
{
    const struct placement *placement = placement_of_group(window->comm->local);
    int *ranks = NEW_ARRAY(int, placement->node.size);
    struct assembly assembly = {window, placement, find_neighbours(window, &placement->node, ranks),
                                .share = {extent.size, window_hints_alignment(window->hints)}};

    window->segment.seats = assembly.node.size;
    window->segment.board_bytes =
        ROUND_UP(sizeof(struct board) + assembly.node.size * sizeof(struct dealings), CACHE_LINE);

    window->all_mapped = window->size == 1 || (window_allocates(window) && !window_spans_segments(window));

    /* Known before any message can come, since it says how to serve one. */
    bool neighbours_update = window_allocates(window) && assembly.node.size > 1;
    window->atomics = window->all_mapped || neighbours_update ? ATOMICS_PROCESSOR : ATOMICS_MESSAGES;

    int err = assemble(&assembly, base, extent);
    free(ranks);
    return err;
}
