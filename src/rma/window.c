/* Making and freeing windows. The ranks exchange a card three times: what each wants, the names of the nodes'
 * segments, and where each one's memory lies. A failure travels on the next card, so that all give up together. */
#include "rma/window.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "base/slots.h"
#include "coll/coll.h"
#include "comm/create.h"
#include "object/attribute.h"
#include "rma/attached.h"
#include "rma/dialogue.h"
#include "rma/epoch.h"
#include "rma/hints.h"
#include "rma/serve.h"

#include <limits.h>
#include <unistd.h>

struct card {
    int error_class;
    int host; /* the lowest rank that it shares a segment with */
    MPI_Aint size, unit;
    size_t alignment;
    bool may_pad, wants_fabric_atomics;
    bool registered;
    struct segment_name segment;
    uint64_t name;
    uintptr_t base;
    size_t offset; /* of its memory in the segment */
    struct remote_address remote;
};

static struct slots windows;

/* A name is a slot and a serial number, so that a late message cannot reach the next window in that slot. */
static uint64_t name_window(struct window *window)
{
    static uint32_t serial;

    return (uint64_t)++serial << 32 | slots_add(&windows, window);
}

struct window *window_named(uint64_t name)
{
    struct window *window = slots_find(&windows, (uint32_t)name);

    return window && window->self->name == name ? window : NULL;
}

static void destroy_window(struct object *object)
{
    struct window *window = CONTAINER_OF(object, struct window, holder.object);

    slots_remove(&windows, (uint32_t)window->self->name);
    lock_drop_claims(window);
    for (int rank = 0; rank < window->size; rank++) dialogue_end(&window->targets[rank]);
    if (window->attachments) attachments_free(window->attachments);
    if (window->region) device_deregister(window->region);
    if (window->segment.bytes)
        device_segment_detach(window->segment.lobby, window->segment.bytes);
    else
        free(window->segment.lobby);
    window->comm->errors_to = NULL;
    object_release(window->comm);
    object_release(window->hints);
    holder_clear(&window->holder);
    free(window->open);
    free(window->origins);
    free(window);
}

static struct window *new_window(struct comm *comm, int flavor, const struct info *hints)
{
    struct window *window = memory_zeroed(1, sizeof *window + comm->size * sizeof(struct target));

    holder_init(&window->holder, OBJECT_WIN, destroy_window, errhandler_predefined(MPI_ERRORS_ARE_FATAL));
    comm->errors_to = &window->holder;
    window->comm = comm;
    window->rank = comm->rank;
    window->size = comm->size;
    window->flavor = flavor;
    window->model = MPI_WIN_UNIFIED;
    window->calls_until_poll = 1;
    window->hints = window_hints_new(comm, hints);
    window->open = NEW_ARRAY(struct target *, comm->size);
    window->origins = NEW_ARRAY(struct target *, comm->size);
    if (flavor == MPI_WIN_FLAVOR_DYNAMIC) window->attachments = attachments_new();
    list_init(&window->claims);
    for (int rank = 0; rank < comm->size; rank++)
        window->targets[rank] =
            (struct target){.window = window, .rank = rank, .process = group_process(comm->local, rank)};
    window->self = &window->targets[comm->rank];
    window->self->name = name_window(window);
    return window;
}

static bool allocates(const struct window *window)
{
    return window->flavor == MPI_WIN_FLAVOR_ALLOCATE || window->flavor == MPI_WIN_FLAVOR_SHARED;
}

static bool is_neighbour(const struct window *window, const struct target *target)
{
    if (window->flavor == MPI_WIN_FLAVOR_SHARED)
        return device_node_of(target->process) == device_node_of(window->self->process);
    return target == window->self || device_is_near(target->process);
}

static int find_host(const struct window *window)
{
    int rank = 0;

    while (!is_neighbour(window, &window->targets[rank])) rank++;
    return rank;
}

/* Gives everybody this rank's card, with the outcome of its last step. */
static int exchange_cards(struct window *window, struct card *cards, int outcome)
{
    cards[window->rank].error_class = error_class_of(outcome);

    int err = coll_allgather_bytes(window->comm, MPI_IN_PLACE, cards, sizeof *cards);
    if (outcome || err) return outcome ? outcome : err;
    for (int rank = 0; rank < window->size; rank++)
        if (cards[rank].error_class)
            return error_new(cards[rank].error_class,
                             "rank %d could not get its part of the window\n"
                             "Its own error says why. Make the window smaller, or give the job more memory.",
                             rank);
    return MPI_SUCCESS;
}

static size_t board_bytes(const struct window *window)
{
    return ROUND_UP(sizeof(struct board) + window->segment.seats * sizeof(struct signals), CACHE_LINE);
}

static bool is_contiguous(const struct window *window, const struct card *cards)
{
    for (int rank = 0; rank < window->size; rank++)
        if (!cards[rank].may_pad) return true;
    return false;
}

/* Gives the ranks of this node their seats and, if the window allocates, their offsets. */
static int lay_out_segment(struct window *window, struct card *cards, size_t *bytes)
{
    size_t page = sysconf(_SC_PAGESIZE);
    bool contiguous = is_contiguous(window, cards), first = true;
    int host = cards[window->rank].host;

    for (int rank = host; rank < window->size; rank++)
        if (cards[rank].host == host) window->targets[rank].seat = window->segment.seats++;
    if (window->flavor == MPI_WIN_FLAVOR_SHARED && window->segment.seats < window->size)
        return error_new(MPI_ERR_RMA_SHARED, "the ranks of the communicator are on more than one node\n"
                                             "Divide it with MPI_Comm_split_type and MPI_COMM_TYPE_SHARED first.");

    *bytes = sizeof(struct lobby) + window->segment.seats * board_bytes(window);
    for (struct card *card = cards + host; allocates(window) && card < cards + window->size; card++) {
        if (card->host != host) continue;

        size_t size = card->size, alignment = size >= page || contiguous ? page : MIN(card->alignment, page);
        if (first || !contiguous) *bytes = ROUND_UP(*bytes, MAX(alignment, CACHE_LINE));
        first = false;
        card->offset = *bytes;

        /* Mappings are aligned only to a page. For more, the owner picks its place within some slack. */
        size_t slack = !contiguous && card->alignment > page ? card->alignment : 0;
        if (__builtin_add_overflow(*bytes, size + slack, bytes) || *bytes > PTRDIFF_MAX)
            return error_new(MPI_ERR_NO_MEM, "the ranks of this node ask for more than 2^63 bytes");
    }
    return MPI_SUCCESS;
}

static int create_segment(struct window *window, size_t bytes, struct segment_name *name)
{
    void *memory;
    int err = device_segment_create(bytes, &memory, name);

    if (!err) window->segment = (struct segment){memory, bytes, window->segment.seats};
    return err;
}

static int attach_segment(struct window *window, size_t bytes, const struct segment_name *name)
{
    void *memory;
    int err = device_segment_attach(name, bytes, &memory);

    if (!err) window->segment = (struct segment){memory, bytes, window->segment.seats};
    return err;
}

/* A board that nobody else sees, and no memory beside it, is not worth a mapping. */
static int allocate_lone_board(struct window *window, size_t bytes)
{
    window->segment.lobby = aligned_alloc(CACHE_LINE, bytes);
    if (!window->segment.lobby) return error_new(MPI_ERR_NO_MEM, "there is no memory left for a window");
    memset(window->segment.lobby, 0, bytes);
    return MPI_SUCCESS;
}

/* An empty part has no address, unless its neighbours in a contiguous window give it one. */
static void place_own_memory(struct window *window, struct card *cards)
{
    struct card *card = &cards[window->rank];
    uintptr_t segment = (uintptr_t)window->segment.lobby;

    card->base = segment + card->offset;
    if (!is_contiguous(window, cards)) card->base = card->size ? ROUND_UP(card->base, card->alignment) : 0;
    card->offset = card->base - segment;
}

/* After this, the window can serve messages. They may come as soon as its next card has gone out. */
static void open_own_memory(struct window *window, struct card *cards)
{
    struct card *card = &cards[window->rank];
    char *boards = (char *)(window->segment.lobby + 1);

    if (allocates(window)) place_own_memory(window, cards);
    window->self->base = card->base;
    for (int rank = 0; rank < window->size; rank++) {
        struct target *target = &window->targets[rank];

        target->name = cards[rank].name;
        target->size = cards[rank].size;
        target->unit = cards[rank].unit;
        if (cards[rank].host == card->host)
            target->board = (struct board *)(boards + target->seat * board_bytes(window));
    }
    window->word_target = &window->self->board->word_target;
    card->registered = window->segment.seats < window->size && device_has_remote_memory();

    /* What cannot be registered, such as constant data or more than may be locked, is reached by messages. */
    if (card->registered && card->size)
        card->registered = !device_register((void *)card->base, card->size, &window->region, &card->remote);
}

static enum route choose_route(const struct window *window, const struct target *target, const struct card *cards)
{
    if (target == window->self || (target->board && allocates(window))) return ROUTE_MAPPED;
    if (target->board) return ROUTE_KERNEL;
    return cards[target->rank].registered && device_has_remote_memory() ? ROUTE_FABRIC : ROUTE_MESSAGES;
}

static void learn_routes(struct window *window, const struct card *cards)
{
    bool fabric_atomics = !window->attachments;

    window->all_mapped = true;
    for (int rank = 0; rank < window->size; rank++) {
        struct target *target = &window->targets[rank];
        const struct card *card = &cards[rank];

        target->route = choose_route(window, target, cards);
        target->remote = card->remote;
        target->base = card->base;
        if (card->base && target->board && allocates(window))
            target->base = (uintptr_t)window->segment.lobby + card->offset;
        window->all_mapped &= target->route == ROUTE_MAPPED;
        fabric_atomics &= card->wants_fabric_atomics && card->registered;
    }
    window->atomics = window->all_mapped ? ATOMICS_PROCESSOR : fabric_atomics ? ATOMICS_FABRIC : ATOMICS_MESSAGES;
}

static int assemble(struct window *window, struct card *cards)
{
    struct card *card = &cards[window->rank];
    size_t bytes = 0;
    int err = exchange_cards(window, cards, MPI_SUCCESS);

    if (err) return err;
    err = lay_out_segment(window, cards, &bytes);

    bool is_host = card->host == window->rank, is_shared = window->segment.seats > 1 || allocates(window);
    if (!err && is_host)
        err = is_shared ? create_segment(window, bytes, &card->segment) : allocate_lone_board(window, bytes);
    err = exchange_cards(window, cards, err);
    if (!err) {
        if (!is_host) err = attach_segment(window, bytes, &cards[card->host].segment);
        if (!err) open_own_memory(window, cards);
        err = exchange_cards(window, cards, err);
    }
    if (is_host && window->segment.bytes) device_segment_withdraw(&card->segment);
    if (!err) learn_routes(window, cards);
    return err;
}

int window_create(struct comm *comm, int flavor, void *base, MPI_Aint size, MPI_Aint unit, const struct info *hints,
                  struct window **result)
{
    enum { RMA_ATOMICS_AUTO };
    struct comm *private_comm;
    int err = comm_duplicate_private(comm, &private_comm);

    if (err) return err;
    device_serve(SERVICE_WINDOWS, serve_notice);

    struct window *window = new_window(private_comm, flavor, hints);
    struct card *cards = NEW_ARRAY(struct card, window->size), *card = &cards[window->rank];

    window->narrow_unit = unit > INT_MAX ? MPI_UNDEFINED : (int)unit;
    card->host = find_host(window);
    card->size = size;
    card->unit = unit;
    card->alignment = window_hints_alignment(window->hints);
    card->may_pad = flavor != MPI_WIN_FLAVOR_SHARED || info_get_switch(window->hints, "alloc_shared_noncontig", false);
    card->wants_fabric_atomics =
        settings.rma_atomics == RMA_ATOMICS_AUTO && info_get_switch(window->hints, "acc_single_intrinsic", false);
    card->name = window->self->name;
    card->base = (uintptr_t)base;

    err = assemble(window, cards);
    free(cards);
    if (err)
        object_release(window);
    else
        *result = window;
    return err;
}

int window_free(struct window *window)
{
    int err = epoch_check_none(window);

    if (!err) err = epoch_check_unexposed(window);
    if (!err) err = attributes_delete_all(&window->holder.object, &window->holder.attributes);
    if (!err) err = window_barrier(window);
    if (!err) object_release(window);
    return err;
}
