#include "rma/targets.h"

#include "base/memory.h"
#include "rma/dialogue.h"

#include <search.h>

static int compare_ranks(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static int compare_with_board(const void *rank, const void *board)
{
    return *(const int *)rank - ((const struct board *)board)->rank;
}

void target_learn_key(struct target *target, struct remote_address remote)
{
    target->key = KEY_KNOWN;
    target->remote = remote;
    if (remote.address != UNREGISTERED && device_has_remote_memory(target->lane) && !target->window->loss)
        target->route = ROUTE_FABRIC;
}

static void describe_neighbour(struct target *target, struct board *board)
{
    const struct window *window = target->window;
    const struct segment *segment = &window->segment;

    target->board = board;
    target->seat = seat_of(segment, board);
    target->size = board->extent.size;
    target->unit = board->extent.unit;
    target->remote = board->remote;
    target->base = window_allocates(window) && board->base ? (uintptr_t)segment->lobby + board->offset : board->base;
    target->route = window_allocates(window) || target->rank == window->rank ? ROUTE_MAPPED : ROUTE_KERNEL;
}

static void describe_stranger(struct target *target)
{
    const struct directory *directory = &target->window->directory;
    struct extent extent = directory->extents ? directory->extents[target->rank] : directory->common;

    target->size = extent.size;
    target->unit = extent.unit;
    target->route = ROUTE_MESSAGES;
    if (directory->remotes)
        target_learn_key(target, directory->remotes[target->rank]);
    else if (target->window->attachments) /* each region has its own key */
        target_learn_key(target, (struct remote_address){0});
    else
        target->key = KEY_UNKNOWN;
}

/* `board` is NULL for a rank that has none here. */
static struct target *add_target(struct window *window, int rank, struct board *board)
{
    struct target *target = NEW(struct target);

    target->window = window;
    target->lane = window->comm->lane;
    target->rank = rank;
    target->process = window_process(window, rank);
    if (board)
        describe_neighbour(target, board);
    else
        describe_stranger(target);
    tsearch(&target->rank, &window->targets, compare_ranks);
    return target;
}

NOINLINE struct target *window_find_target(struct window *window, int rank)
{
    const struct segment *segment = &window->segment;
    int **found = tfind(&rank, &window->targets, compare_ranks);
    struct board *board =
        found ? NULL : bsearch(&rank, board_at(segment, 0), segment->seats, segment->board_bytes, compare_with_board);
    struct target *target = found ? CONTAINER_OF(*found, struct target, rank) : add_target(window, rank, board);

    if (!window->checks) *recent_place(window, rank) = target;
    return target;
}

/* Each place gets a rank that belongs in another. */
void targets_forget_recent(struct window *window)
{
    static struct target decoys[] = {{.rank = 0}, {.rank = 1}};

    for (size_t i = 0; i < COUNT_OF(window->recent); i++) window->recent[i] = &decoys[0];
    *recent_place(window, 0) = &decoys[1];
}

static void visit_node(const void *node, VISIT order, void *visit)
{
    if (order == postorder || order == leaf)
        (*(void (**)(struct target *))visit)(CONTAINER_OF(*(int *const *)node, struct target, rank));
}

void targets_visit(struct window *window, void (*visit)(struct target *))
{
    twalk_r(window->targets, visit_node, &visit);
}

void targets_open(struct window *window, int seat)
{
    window->self = add_target(window, window->rank, board_at(&window->segment, seat));
    window->self->board->refuses_copies = window->loss;
    window->word_target = &window->self->board->word_target;
    for (size_t i = 0; i < COUNT_OF(window->recent); i++) window->recent[i] = window->self;
}

static void free_target(void *rank)
{
    struct target *target = CONTAINER_OF(rank, struct target, rank);

    dialogue_end(target);
    free(target);
}

void targets_close(struct window *window)
{
    tdestroy(window->targets, free_target);
    free(window->open.items);
    free(window->origins.items);
    free(window->spare_draft);
}

NOINLINE void target_list_grow(struct target_list *list)
{
    list->capacity = MAX(2 * list->capacity, 4);
    list->items = memory_resize(list->items, list->capacity, sizeof(struct target *));
}
