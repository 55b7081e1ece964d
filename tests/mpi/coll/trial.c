#include "trial.h"

#include <stdlib.h>
#include <string.h>

enum { GUARD = 0x5a, MARGIN = 4 };

/* In ints: how far apart pairs are, and where the two of a pair are. */
static const struct {
    int stride, first, second;
} shapes[LAYOUTS] = {{2, 0, 1}, {2, 0, 1}, {4, 1, 3}, {2, 1, 0}};

MPI_Datatype layout_types[LAYOUTS];

void layouts_create(void)
{
    layout_types[LAYOUT_INTS] = MPI_UNSIGNED;
    for (int layout = LAYOUT_PAIRS; layout < LAYOUTS; layout++) {
        MPI_Datatype pair;

        MPI_Type_create_indexed_block(2, 1, (int[]){shapes[layout].first, shapes[layout].second}, MPI_UNSIGNED, &pair);
        MPI_Type_create_resized(pair, 0, shapes[layout].stride * sizeof(int), &layout_types[layout]);
        MPI_Type_commit(&layout_types[layout]);
        MPI_Type_free(&pair);
    }
}

void layouts_free(void)
{
    for (int layout = LAYOUT_PAIRS; layout < LAYOUTS; layout++) MPI_Type_free(&layout_types[layout]);
}

uint64_t trial_draw(const struct trial *trial, int subject, int a, int b)
{
    uint64_t state = trial->seed + ((uint64_t)subject << 48) + ((uint64_t)a << 24) + b;

    return random_next(&state);
}

static int draw_scale(uint64_t *seed, int ranks)
{
    switch (random_below(seed, 12)) {
    case 0: return random_below(seed, 2);
    case 1: return random_below(seed, 80000 / ranks);
    case 2:
    case 3: return random_below(seed, ranks > 17 ? 100 : 700);
    default: return 1 + random_below(seed, 9);
    }
}

struct trial trial_new(MPI_Comm comm, bool in_second_group, uint64_t seed)
{
    struct trial trial = {.comm = comm};
    int is_inter;

    MPI_Comm_test_inter(comm, &is_inter);
    MPI_Comm_rank(comm, &trial.rank);
    MPI_Comm_size(comm, &trial.size);
    trial.remote_size = trial.size;
    if (is_inter) MPI_Comm_remote_size(comm, &trial.remote_size);
    trial.is_inter = is_inter;
    trial.first_local = in_second_group ? trial.remote_size : 0;
    trial.first_remote = is_inter && !in_second_group ? trial.size : 0;
    trial.self = trial.first_local + trial.rank;

    int ranks = trial.size + (is_inter ? trial.remote_size : 0), form = random_below(&seed, FORMS + 1);
    trial.form = form == FORMS ? BLOCKING : form;
    trial.wide = random_below(&seed, 2);
    trial.in_place = random_below(&seed, 3) == 0 && !is_inter;
    trial.scale = draw_scale(&seed, ranks);
    trial.root = random_below(&seed, ranks);
    trial.is_root = trial.root == trial.self;
    trial.is_member = trial.root >= trial.first_remote && trial.root < trial.first_remote + trial.remote_size;
    trial.root_argument = trial.is_member ? trial.root - trial.first_remote : trial.is_root ? MPI_ROOT : MPI_PROC_NULL;
    trial.seed = random_next(&seed);
    return trial;
}

bool trial_has_round(struct trial *trial)
{
    if (trial->round < (trial->form == PERSISTENT ? 2 : 1)) return true;
    if (trial->form == PERSISTENT) MPI_Request_free(&trial->request);
    return false;
}

void trial_complete(struct trial *trial)
{
    if (trial->form == PERSISTENT) MPI_Start(&trial->request);
    if (trial->form != BLOCKING) MPI_Wait(&trial->request, MPI_STATUS_IGNORE);
}

static void describe_block(struct half *half, int block, bool in_bytes)
{
    enum layout layout = half->layouts[block];
    int extent = layout == LAYOUT_INTS ? 1 : shapes[layout].stride;

    half->wide_counts[block] = half->counts[block] = half->pairs[block] * (layout == LAYOUT_INTS ? 2 : 1);
    half->displacements[block] = in_bytes ? half->starts[block] * (int)sizeof(int) : half->starts[block] / extent;
    half->wide_displacements[block] = half->displacements[block];
    half->types[block] = in_bytes && !half->pairs[block] ? MPI_DATATYPE_NULL : layout_types[layout];
}

void half_lay_out(struct half *half, enum arrangement arrangement, enum layout layout, uint64_t seed)
{
    bool is_scattered = arrangement != EVEN && random_below(&seed, 2);

    half->length = 0;
    for (int i = 0; i < half->blocks; i++) {
        int block = is_scattered ? half->blocks - 1 - i : i;

        half->layouts[block] = arrangement == TYPED ? (enum layout)random_below(&seed, LAYOUTS) : layout;
        half->starts[block] = half->length + (is_scattered ? MARGIN * random_below(&seed, 2) : 0);
        half->length = half->starts[block] + half->pairs[block] * shapes[half->layouts[block]].stride;
        describe_block(half, block, arrangement == TYPED);
    }
    half->count = half->blocks ? half->counts[0] : 0;
    half->type = layout_types[layout];
    half->length += MARGIN;
    half->memory = memset(malloc(half->length * sizeof(int)), GUARD, half->length * sizeof(int));
    half->expected = memset(malloc(half->length * sizeof(int)), GUARD, half->length * sizeof(int));
}

void half_free(struct half *half)
{
    free(half->memory);
    free(half->expected);
}

int half_place(const struct half *half, int block, int index)
{
    enum layout layout = half->layouts[block];

    return half->starts[block] + index / 2 * shapes[layout].stride +
           (index % 2 ? shapes[layout].second : shapes[layout].first);
}

void half_fill(struct half *half, int block, uint64_t key)
{
    for (int i = 0; i < 2 * half->pairs[block]; i++) {
        int place = half_place(half, block, i);

        half->memory[place] = half->expected[place] = value_of(key, i);
    }
}

void half_expect(struct half *half, int block, uint64_t key)
{
    for (int i = 0; i < 2 * half->pairs[block]; i++) half->expected[half_place(half, block, i)] = value_of(key, i);
}

void half_verify(const struct half *half, const struct trial *trial, const char *name)
{
    for (int i = 0; i < half->length; i++)
        if (half->memory[i] != half->expected[i])
            FAIL("%s, form %d%s, scale %d, root %d, rank %d of %d facing %d: int %d is %#x, not %#x", name, trial->form,
                 trial->in_place ? " in place" : "", trial->scale, trial->root, trial->rank, trial->size,
                 trial->remote_size, i, half->memory[i], half->expected[i]);
}
