/* The reductions, against a model that combines the ranks' inputs from left to right. */
#include "trial.h"

enum kind { REDUCE, ALLREDUCE, REDUCE_SCATTER, REDUCE_SCATTER_BLOCK, SCAN, EXSCAN };
enum subject { LENGTHS, CONTENTS, CHOICES };
enum operation { SUM, USERS_SUM, COMPOSITION, OPERATIONS };

static const char *const names[REDUCTIONS] = {"reduce", "allreduce", "reduce_scatter", "reduce_scatter_block",
                                              "scan",   "exscan"};

/* A pair is the function x -> first * x + second, with an odd factor. Composing them is not commutative. */
static void combine_pair(enum operation operation, unsigned first, unsigned second, unsigned *then_first,
                         unsigned *then_second)
{
    *then_second += operation == COMPOSITION ? (*then_first | 1) * second : second;
    *then_first = operation == COMPOSITION ? (*then_first | 1) * (first | 1) : *then_first + first;
}

static void combine_items(enum operation operation, const unsigned *in, unsigned *inout, int count, MPI_Datatype type)
{
    struct half shape = {.layouts = {LAYOUT_PAIRS}};

    while (layout_types[shape.layouts[0]] != type) shape.layouts[0]++;
    for (int i = 0; i < count; i++) {
        int first = half_place(&shape, 0, 2 * i), second = half_place(&shape, 0, 2 * i + 1);

        combine_pair(operation, in[first], in[second], &inout[first], &inout[second]);
    }
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    combine_items(USERS_SUM, in, inout, *count, *type);
}

static void compose(void *in, void *inout, int *count, MPI_Datatype *type)
{
    combine_items(COMPOSITION, in, inout, *count, *type);
}

struct plan {
    struct trial *trial;
    enum kind kind;
    enum operation operation;
    MPI_Op op;
    struct half input, result, shares;
    int first_pair, wanted, ranks; /* which part of the vector this rank gets, and from how many ranks */
    bool in_place;
};

static uint64_t key_of(const struct trial *trial, int rank)
{
    return trial_draw(trial, CONTENTS, rank, trial->round);
}

static void expect_result(struct plan *plan)
{
    struct half *result = &plan->result;

    for (int rank = 0; rank < plan->ranks; rank++) {
        uint64_t key = key_of(plan->trial, plan->trial->first_remote + rank);

        for (int pair = 0; pair < plan->wanted; pair++) {
            unsigned *first = &result->expected[half_place(result, 0, 2 * pair)];
            unsigned *second = &result->expected[half_place(result, 0, 2 * pair + 1)];
            unsigned next[] = {value_of(key, 2 * (plan->first_pair + pair)),
                               value_of(key, 2 * (plan->first_pair + pair) + 1)};

            if (rank > 0) combine_pair(plan->operation, *first, *second, &next[0], &next[1]);
            *first = next[0];
            *second = next[1];
        }
    }
}

/* Both groups of an intercommunicator share out the same total. */
static void share_out(struct plan *plan)
{
    const struct trial *trial = plan->trial;
    int each = trial->is_inter ? (trial->scale / 4 + 1) * trial->remote_size : trial->scale, left = each * trial->size;

    plan->input.pairs[0] = left;
    plan->shares.blocks = trial->size;
    for (int rank = 0; rank < trial->size; rank++) {
        int share = (int)(trial_draw(trial, LENGTHS, trial->first_local, rank) % (2 * each + 1));

        if (plan->kind == REDUCE_SCATTER_BLOCK) share = each;
        if (share > left || rank == trial->size - 1) share = left;
        left -= plan->shares.pairs[rank] = share;
        if (rank < trial->rank) plan->first_pair += share;
    }
    plan->wanted = plan->shares.pairs[trial->rank];
}

static int call(struct plan *plan)
{
    struct trial *trial = plan->trial;
    bool is_reduce = plan->kind == REDUCE;
    const void *from = plan->in_place ? MPI_IN_PLACE : !is_reduce || trial->is_member ? plan->input.memory : NULL;
    void *to = plan->ranks || plan->in_place ? plan->result.memory : NULL;

#define VECTOR from, to, plan->input.count, plan->input.type, plan->op
#define SHARES(width) from, to, plan->shares.width##counts, plan->input.type, plan->op

    switch (plan->kind) {
    case REDUCE: return CALL(trial, Reduce, reduce, VECTOR, trial->root_argument);
    case ALLREDUCE: return CALL(trial, Allreduce, allreduce, VECTOR);
    case SCAN: return CALL(trial, Scan, scan, VECTOR);
    case EXSCAN: return CALL(trial, Exscan, exscan, VECTOR);
    case REDUCE_SCATTER: return CALL_WITH_ARRAYS(trial, Reduce_scatter, reduce_scatter, SHARES);
    default:
        return CALL(trial, Reduce_scatter_block, reduce_scatter_block, from, to, plan->shares.count, plan->input.type,
                    plan->op);
    }
}

static int ranks_combined(const struct trial *trial, enum kind kind)
{
    if (kind == SCAN || kind == EXSCAN) return trial->rank + (kind == SCAN);
    return kind != REDUCE || trial->is_root ? trial->remote_size : 0;
}

void try_reduction(struct trial *trial, int which)
{
    struct plan plan = {
        trial, which, trial_draw(trial, CHOICES, 0, 0) % OPERATIONS, MPI_SUM, .input.blocks = 1, .result.blocks = 1};
    enum layout layout = trial_draw(trial, CHOICES, 1, 0) % LAYOUTS;

    if (trial->is_inter && which >= SCAN) return;
    if (plan.operation != SUM) {
        MPI_Op_create(plan.operation == COMPOSITION ? compose : add, plan.operation != COMPOSITION, &plan.op);
        if (layout == LAYOUT_INTS) layout = LAYOUT_PAIRS;
    }
    plan.ranks = ranks_combined(trial, which);
    plan.in_place = trial->in_place && (which != REDUCE || trial->is_root);
    plan.input.pairs[0] = plan.wanted = 3 * trial->scale;
    if (which == REDUCE_SCATTER || which == REDUCE_SCATTER_BLOCK) share_out(&plan);
    plan.result.pairs[0] = plan.in_place ? plan.input.pairs[0] : plan.wanted;
    half_lay_out(&plan.input, EVEN, layout, 0);
    half_lay_out(&plan.result, EVEN, layout, 0);
    half_lay_out(&plan.shares, EVEN, layout, 0);

    for (; trial_has_round(trial); trial->round++) {
        half_fill(plan.in_place ? &plan.result : &plan.input, 0, key_of(trial, trial->self));
        expect_result(&plan);
        if (trial->round == 0) EXPECT_EQUAL(call(&plan), MPI_SUCCESS);
        trial_complete(trial);
        half_verify(&plan.input, trial, names[which]);
        half_verify(&plan.result, trial, names[which]);
    }
    if (plan.operation != SUM) MPI_Op_free(&plan.op);
    half_free(&plan.input);
    half_free(&plan.result);
    half_free(&plan.shares);
}
