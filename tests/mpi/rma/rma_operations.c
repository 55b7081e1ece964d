/* What the operations do to the data, on every flavour of window. */
#include "flavors.h"

#include <complex.h>

/* ---- Random operations against a model. Each origin has a stripe of its own in each target. ---- */

enum { MOST_ITEMS = 24 * 1024, STRIPE = 2 * MOST_ITEMS, LONG_RUN = 2048, ROUNDS = 5 };

enum shape { CONTIGUOUS, STRIDED, REVERSED, LONG_RUNS, SHAPES };
enum kind { PUT, GET, ADD, FETCH_AND_ADD, FETCH_AND_REPLACE, FETCH, KINDS };
enum style { FENCE, POST_START, LOCK, LOCK_ALL, REQUESTS, STYLES };

static int position_in(enum shape shape, int items, int item)
{
    switch (shape) {
    case STRIDED: return 2 * item;
    case REVERSED: return 2 * (items - 1 - item) + 1;
    case LONG_RUNS: return item + item / LONG_RUN * 3;
    default: return item;
    }
}

struct layout {
    enum shape shape;
    int count;
    MPI_Datatype type;
};

static struct layout random_layout(uint64_t *seed, int items)
{
    static int positions[MOST_ITEMS];
    struct layout layout = {random_below(seed, 2) ? CONTIGUOUS : random_below(seed, SHAPES), items, MPI_UNSIGNED};

    if (layout.shape == CONTIGUOUS) return layout;
    if (layout.shape == STRIDED) {
        MPI_Type_create_resized(MPI_UNSIGNED, 0, 2 * sizeof(unsigned), &layout.type);
    } else {
        for (int i = 0; i < items; i++) positions[i] = position_in(layout.shape, items, i);
        MPI_Type_create_indexed_block(items, 1, positions, MPI_UNSIGNED, &layout.type);
        layout.count = 1;
    }
    MPI_Type_commit(&layout.type);
    return layout;
}

static void free_layout(struct layout *layout)
{
    if (layout->shape != CONTIGUOUS) MPI_Type_free(&layout->type);
}

/* All that an origin keeps for one target. */
struct trial {
    unsigned model[STRIPE], source[STRIPE], result[STRIPE], expected[STRIPE];
    int used;
    MPI_Request request;
};

static void issue(MPI_Win win, enum kind kind, struct trial *trial, const struct layout layouts[3], int rank,
                  MPI_Aint at, MPI_Request *request)
{
    const struct layout *source = &layouts[0], *result = &layouts[1], *place = &layouts[2];
    MPI_Op op = kind == FETCH ? MPI_NO_OP : kind == FETCH_AND_REPLACE ? MPI_REPLACE : MPI_SUM;

#define SOURCE trial->source, source->count, source->type
#define RESULT trial->result, result->count, result->type
#define PLACE rank, at, place->count, place->type
    if (kind == PUT)
        request ? MPI_Rput(SOURCE, PLACE, win, request) : MPI_Put(SOURCE, PLACE, win);
    else if (kind == GET)
        request ? MPI_Rget(RESULT, PLACE, win, request) : MPI_Get(RESULT, PLACE, win);
    else if (kind == ADD)
        request ? MPI_Raccumulate(SOURCE, PLACE, op, win, request) : MPI_Accumulate(SOURCE, PLACE, op, win);
    else if (request)
        MPI_Rget_accumulate(SOURCE, RESULT, PLACE, op, win, request);
    else
        MPI_Get_accumulate(SOURCE, RESULT, PLACE, op, win);
}

static void start_trial(struct test_window *window, uint64_t *seed, int rank, struct trial *trial, bool with_request)
{
    static const int bounds[] = {2, 2, 8, 600, 5000, MOST_ITEMS};
    int items = 1 + random_below(seed, bounds[random_below(seed, COUNT_OF(bounds))]);
    int first = random_below(seed, STRIPE - 2 * items + 1);
    enum kind kind = random_below(seed, KINDS);
    struct layout layouts[3];

    for (int i = 0; i < 3; i++) layouts[i] = random_layout(seed, items);
    trial->used = 2 * items;
    for (int i = 0; i < trial->used; i++) trial->source[i] = trial->result[i] = trial->expected[i] = random_next(seed);
    for (int i = 0; i < items; i++) {
        unsigned *value = &trial->model[first + position_in(layouts[2].shape, items, i)];
        unsigned operand = trial->source[position_in(layouts[0].shape, items, i)];

        if (kind != PUT && kind != ADD) trial->expected[position_in(layouts[1].shape, items, i)] = *value;
        if (kind == PUT || kind == FETCH_AND_REPLACE) *value = operand;
        if (kind == ADD || kind == FETCH_AND_ADD) *value += operand;
    }
    issue(window->win, kind, trial, layouts, rank,
          window->starts[rank] + (world_rank * STRIPE + first) * sizeof(unsigned),
          with_request ? &trial->request : NULL);
    for (int i = 0; i < 3; i++) free_layout(&layouts[i]);
}

static void check_trial(struct trial *trial)
{
    EXPECT(!memcmp(trial->result, trial->expected, trial->used * sizeof(unsigned)));
    memset(trial->source, 0xee, trial->used * sizeof(unsigned));
}

static void run_round(struct test_window *window, uint64_t *seed, enum style style, struct trial *trials)
{
    MPI_Win win = window->win;
    MPI_Group world;

    MPI_Win_get_group(win, &world);
    if (style == FENCE) MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    if (style == POST_START) MPI_Win_post(world, 0, win);
    if (style == POST_START) MPI_Win_start(world, 0, win);
    if (style >= LOCK_ALL) MPI_Win_lock_all(0, win);
    for (int rank = 0; rank < world_size; rank++) {
        if (style == LOCK) MPI_Win_lock(random_below(seed, 2) ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, rank, 0, win);
        start_trial(window, seed, rank, &trials[rank], style == REQUESTS);
        if (style == LOCK) MPI_Win_unlock(rank, win);
    }
    if (style == FENCE) MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    if (style == POST_START) MPI_Win_complete(win);
    if (style == LOCK_ALL) MPI_Win_flush_local_all(win);
    for (int rank = 0; rank < world_size; rank++) {
        if (style == REQUESTS) MPI_Wait(&trials[rank].request, MPI_STATUS_IGNORE);
        check_trial(&trials[rank]);
    }
    if (style == POST_START) MPI_Win_wait(win);
    if (style >= LOCK_ALL) MPI_Win_unlock_all(win);
    MPI_Group_free(&world);
}

static void play_random_operations(struct test_window *window)
{
    struct trial *trials = calloc(world_size, sizeof *trials);
    unsigned *models = malloc(2 * world_size * sizeof trials->model), *wanted = models + world_size * STRIPE;
    uint64_t seed = 1000 * window->flavor + world_rank;

    for (int round = 0; round < STYLES * ROUNDS; round++) {
        run_round(window, &seed, round % STYLES, trials);
        settle(window);
    }
    for (int rank = 0; rank < world_size; rank++)
        memcpy(models + rank * STRIPE, trials[rank].model, sizeof trials->model);
    MPI_Alltoall(models, STRIPE, MPI_UNSIGNED, wanted, STRIPE, MPI_UNSIGNED, MPI_COMM_WORLD);
    EXPECT(!memcmp(window->base, wanted, world_size * sizeof trials->model));
    free(models);
    free(trials);
}

static void random_operations_match_a_model(void)
{
    with_each_flavor(world_size * STRIPE * sizeof(unsigned), play_random_operations);
}

/* ---- Elements ---- */

/* Updates the next rank's element, and checks the old value and the new one. */
#define EXPECT_UPDATE(c_type, type, op, before, operand, after)                           \
    do {                                                                                  \
        c_type values[] = {before, operand}, old = 0, new = 0;                            \
        MPI_Accumulate(&values[0], 1, type, rank, at, 1, type, MPI_REPLACE, window->win); \
        MPI_Fetch_and_op(&values[1], &old, type, rank, at, op, window->win);              \
        MPI_Fetch_and_op(NULL, &new, type, rank, at, MPI_NO_OP, window->win);             \
        MPI_Win_flush(rank, window->win);                                                 \
        EXPECT(old == (before) && new == (after));                                        \
    } while (0)

static void update_elements_at(struct test_window *window, int rank, MPI_Aint at)
{
    EXPECT_UPDATE(signed char, MPI_SIGNED_CHAR, MPI_SUM, -3, 5, 2);
    EXPECT_UPDATE(short, MPI_SHORT, MPI_MIN, 4, -7, -7);
    EXPECT_UPDATE(unsigned short, MPI_UNSIGNED_SHORT, MPI_MAX, 65000, 7, 65000);
    EXPECT_UPDATE(int, MPI_INT, MPI_PROD, -6, 7, -42);
    EXPECT_UPDATE(int, MPI_INT, MPI_LAND, 2, 4, 1);
    EXPECT_UPDATE(int, MPI_INT, MPI_LXOR, 2, 4, 0);
    EXPECT_UPDATE(unsigned, MPI_UNSIGNED, MPI_BXOR, 12, 10, 6);
    EXPECT_UPDATE(long, MPI_LONG, MPI_SUM, 1L << 40, -1, (1L << 40) - 1);
    EXPECT_UPDATE(long, MPI_LONG, MPI_REPLACE, 5, 9, 9);
    EXPECT_UPDATE(unsigned char, MPI_BYTE, MPI_BOR, 12, 10, 14);
    EXPECT_UPDATE(bool, MPI_C_BOOL, MPI_LOR, false, true, true);
    EXPECT_UPDATE(float, MPI_FLOAT, MPI_MAX, -1.5F, 2.5F, 2.5F);
    EXPECT_UPDATE(double, MPI_DOUBLE, MPI_SUM, 1.5, 2.25, 3.75);
    EXPECT_UPDATE(long double, MPI_LONG_DOUBLE, MPI_PROD, 1.5L, 4, 6);
    EXPECT_UPDATE(float complex, MPI_C_FLOAT_COMPLEX, MPI_PROD, 2 * I, 3 * I, -6);
    EXPECT_UPDATE(double complex, MPI_C_DOUBLE_COMPLEX, MPI_SUM, 1 + I, 2 * I, 1 + 3 * I);
}

static void swap_at(struct test_window *window, int rank, MPI_Aint at)
{
    long values[] = {10, 11, 12}, old[3];

    MPI_Accumulate(&values[0], 1, MPI_LONG, rank, at, 1, MPI_LONG, MPI_REPLACE, window->win);
    MPI_Compare_and_swap(&values[2], &values[1], &old[0], MPI_LONG, rank, at, window->win);
    MPI_Compare_and_swap(&values[1], &values[0], &old[1], MPI_LONG, rank, at, window->win);
    MPI_Fetch_and_op(NULL, &old[2], MPI_LONG, rank, at, MPI_NO_OP, window->win);
    MPI_Win_flush_local(rank, window->win);
    EXPECT(old[0] == 10 && old[1] == 10 && old[2] == 11);
}

static void update_elements(struct test_window *window)
{
    MPI_Win_lock_all(0, window->win);
    for (int misalignment = 0; misalignment <= 1; misalignment++) {
        update_elements_at(window, next_rank(), window->starts[next_rank()] + 64 * misalignment + misalignment);
        swap_at(window, next_rank(), window->starts[next_rank()] + 32 + misalignment);
    }
    MPI_Win_unlock_all(window->win);
}

static void elements_are_updated_in_order_at_any_alignment(void)
{
    with_each_flavor(128, update_elements);
}

enum { PAIRS = 3000, PADDING = 0x5a };

struct pair {
    short value;
    unsigned char padding[2];
    int index;
};

static void locate_maxima(struct test_window *window, MPI_Datatype type)
{
    static struct pair offered[PAIRS];
    struct pair *kept = window->base;

    for (int i = 0; i < PAIRS; i++) {
        kept[i] = (struct pair){-1, {PADDING, PADDING}, -1};
        offered[i] = (struct pair){(i + world_rank) % world_size, {0}, world_rank};
    }
    MPI_Win_fence(0, window->win);
    MPI_Accumulate(offered, PAIRS, type, 0, window->starts[0], PAIRS, type, MPI_MAXLOC, window->win);
    MPI_Win_fence(0, window->win);
    for (int i = 0; world_rank == 0 && i < PAIRS; i++) {
        EXPECT_EQUAL(kept[i].value, world_size - 1);
        EXPECT_EQUAL(kept[i].index, world_size - 1 - i % world_size);
        EXPECT(kept[i].padding[0] == PADDING && kept[i].padding[1] == PADDING);
    }
}

static void locate_maxima_of_both_kinds(struct test_window *window)
{
    MPI_Datatype unnamed;

    locate_maxima(window, MPI_SHORT_INT);
    MPI_Type_get_value_index(MPI_INT16_T, MPI_INT32_T, &unnamed);
    locate_maxima(window, unnamed);
}

static void pairs_keep_their_padding(void)
{
    with_each_flavor(PAIRS * sizeof(struct pair), locate_maxima_of_both_kinds);
}

/* ---- Edges ---- */

static void do_nothing_in_many_ways(struct test_window *window)
{
    MPI_Win win = window->win;
    MPI_Request requests[2];
    int value = 7, result = 8;

    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, MPI_PROC_NULL, 0, win);
    MPI_Put(&value, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, win);
    MPI_Fetch_and_op(&value, &result, MPI_INT, MPI_PROC_NULL, 0, MPI_SUM, win);
    MPI_Rget(&result, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, win, &requests[0]);
    MPI_Win_flush(MPI_PROC_NULL, win);
    MPI_Win_unlock(MPI_PROC_NULL, win);

    MPI_Win_lock_all(0, win);
    MPI_Put(NULL, 0, MPI_INT, next_rank(), 1 << 20, 0, MPI_INT, win);
    MPI_Raccumulate(NULL, 0, MPI_INT, next_rank(), 0, 0, MPI_INT, MPI_SUM, win, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Win_unlock_all(win);
    settle(window);
    EXPECT(result == 8 && *(int *)window->base == 0);
}

static void null_targets_and_empty_buffers_do_nothing(void)
{
    with_each_flavor(sizeof(int), do_nothing_in_many_ways);
}

static void put_from_the_bottom_into_a_longer_target(struct test_window *window)
{
    int number = 40 + world_rank, *received = window->base;
    char letter = 'a';
    MPI_Aint addresses[2], displacements[] = {-4, -8, 0};
    MPI_Datatype types[] = {MPI_INT, MPI_CHAR, MPI_INT}, source, place;

    MPI_Get_address(&number, &addresses[0]);
    MPI_Get_address(&letter, &addresses[1]);
    MPI_Type_create_struct(2, (int[]){1, 1}, addresses, types, &source);
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, displacements, types, &place);
    MPI_Type_commit(&source);
    MPI_Type_commit(&place);
    MPI_Win_fence(0, window->win);
    MPI_Put(MPI_BOTTOM, 1, source, next_rank(), window->starts[next_rank()] + 8, 1, place, window->win);
    MPI_Type_free(&source);
    MPI_Type_free(&place);
    MPI_Win_fence(0, window->win);
    EXPECT(*(char *)received == 'a' && received[1] == 40 + previous_rank() && received[2] == 0);
}

static void mixed_types_with_negative_displacements(void)
{
    with_each_flavor(3 * sizeof(int), put_from_the_bottom_into_a_longer_target);
}

enum { LONG_ITEMS = 150 * 1000 };

static void move_much(struct test_window *window)
{
    static long sent[LONG_ITEMS], fetched[LONG_ITEMS];
    int rank = next_rank();
    MPI_Aint at = window->starts[rank];

    for (long i = 0; i < LONG_ITEMS; i++) sent[i] = i + world_rank;
    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window->win);
    MPI_Put(sent, LONG_ITEMS, MPI_LONG, rank, at, LONG_ITEMS, MPI_LONG, window->win);
    MPI_Win_flush(rank, window->win);
    MPI_Get_accumulate(sent, LONG_ITEMS, MPI_LONG, fetched, LONG_ITEMS, MPI_LONG, rank, at, LONG_ITEMS, MPI_LONG,
                       MPI_SUM, window->win);
    MPI_Win_flush_all(window->win);
    EXPECT(!memcmp(sent, fetched, sizeof sent));
    MPI_Get(fetched, LONG_ITEMS, MPI_LONG, rank, at, LONG_ITEMS, MPI_LONG, window->win);
    MPI_Win_unlock(rank, window->win);
    for (long i = 0; i < LONG_ITEMS; i++) EXPECT_EQUAL(fetched[i], 2 * sent[i]);
}

static void megabytes_go_both_ways_at_once(void)
{
    with_each_flavor(LONG_ITEMS * sizeof(long), move_much);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(random_operations_match_a_model),
          CASE(elements_are_updated_in_order_at_any_alignment), CASE(pairs_keep_their_padding),
          CASE(null_targets_and_empty_buffers_do_nothing), CASE(mixed_types_with_negative_displacements),
          CASE(megabytes_go_both_ways_at_once))
