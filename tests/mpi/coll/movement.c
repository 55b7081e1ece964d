/* The collectives that only move data, against a model: each block that is received is a block that was sent. */
#include "trial.h"

enum pattern { BCAST, GATHER, SCATTER, ALLGATHER, ALLTOALL, NEIGHBOR_ALLGATHER, NEIGHBOR_ALLTOALL };
enum subject { LENGTHS, CONTENTS, LAYOUT };

static const struct movement {
    const char *name;
    enum pattern pattern;
    enum arrangement arrangement;
} movements[MOVEMENTS + NEIGHBOUR_MOVEMENTS] = {
    {"bcast", BCAST, EVEN},
    {"gather", GATHER, EVEN},
    {"gatherv", GATHER, UNEVEN},
    {"scatter", SCATTER, EVEN},
    {"scatterv", SCATTER, UNEVEN},
    {"allgather", ALLGATHER, EVEN},
    {"allgatherv", ALLGATHER, UNEVEN},
    {"alltoall", ALLTOALL, EVEN},
    {"alltoallv", ALLTOALL, UNEVEN},
    {"alltoallw", ALLTOALL, TYPED},
    {"neighbor_allgather", NEIGHBOR_ALLGATHER, EVEN},
    {"neighbor_allgatherv", NEIGHBOR_ALLGATHER, UNEVEN},
    {"neighbor_alltoall", NEIGHBOR_ALLTOALL, EVEN},
    {"neighbor_alltoallv", NEIGHBOR_ALLTOALL, UNEVEN},
    {"neighbor_alltoallw", NEIGHBOR_ALLTOALL, TYPED},
};

/* A block is known by its sender, and by which of the sender's it is. */
struct consignment {
    int from, number;
};

struct plan {
    struct trial *trial;
    const struct movement *movement;
    struct half send, receive;
    struct consignment sent[MOST_BLOCKS], received[MOST_BLOCKS];
    bool send_in_place, receive_in_place;
};

static int pairs_in(const struct plan *plan, struct consignment consignment)
{
    const struct trial *trial = plan->trial;
    int a = consignment.from, b = consignment.number;

    /* On an intercommunicator the two directions may differ. */
    if (plan->movement->arrangement == EVEN)
        return trial->scale + (trial->is_inter && a >= (trial->first_local | trial->first_remote));
    if (trial->in_place && plan->movement->pattern == ALLTOALL && a > b) a = b, b = consignment.from;

    uint64_t draw = trial_draw(trial, LENGTHS, a, b);
    return draw % 5 ? (int)(draw / 5 % (trial->scale + 1)) : 0;
}

static uint64_t key_of(const struct plan *plan, struct consignment consignment)
{
    return trial_draw(plan->trial, CONTENTS, consignment.from, consignment.number) << plan->trial->round;
}

static void sends(struct plan *plan, int number)
{
    struct consignment consignment = plan->sent[plan->send.blocks] = (struct consignment){plan->trial->self, number};

    plan->send.pairs[plan->send.blocks++] = pairs_in(plan, consignment);
}

static void receives(struct plan *plan, int from, int number)
{
    struct consignment consignment = plan->received[plan->receive.blocks] = (struct consignment){from, number};

    plan->receive.pairs[plan->receive.blocks++] = pairs_in(plan, consignment);
}

static void plan_among_all(struct plan *plan)
{
    const struct trial *trial = plan->trial;
    enum pattern pattern = plan->movement->pattern;

    if (pattern == ALLGATHER || (pattern == GATHER && trial->is_member) || (pattern == BCAST && trial->is_root))
        sends(plan, 0);
    if (pattern == BCAST && trial->is_member && !trial->is_root) receives(plan, trial->root, 0);
    if (pattern == SCATTER && trial->is_member) receives(plan, trial->root, trial->self);
    for (int peer = trial->first_remote; peer < trial->first_remote + trial->remote_size; peer++) {
        if (pattern == ALLTOALL || (pattern == SCATTER && trial->is_root)) sends(plan, peer);
        if (pattern == ALLTOALL) receives(plan, peer, trial->self);
        if (pattern == ALLGATHER || (pattern == GATHER && trial->is_root)) receives(plan, peer, 0);
    }
    plan->send_in_place =
        trial->in_place && (pattern == ALLGATHER || pattern == ALLTOALL || (pattern == GATHER && trial->is_root));
    plan->receive_in_place = trial->in_place && pattern == SCATTER && trial->is_root;
}

static void prepare(struct plan *plan)
{
    bool is_alltoall = plan->movement->pattern == ALLTOALL;

    for (int i = 0; i < plan->send.blocks; i++)
        if (plan->send_in_place)
            half_fill(&plan->receive, is_alltoall ? i : plan->trial->rank, key_of(plan, plan->sent[i]));
        else
            half_fill(&plan->send, i, key_of(plan, plan->sent[i]));
    for (int i = 0; i < plan->receive.blocks && !plan->receive_in_place; i++)
        if (plan->received[i].from != MPI_PROC_NULL) half_expect(&plan->receive, i, key_of(plan, plan->received[i]));
}

static int call(struct plan *plan)
{
    struct trial *trial = plan->trial;
    const struct half *send = &plan->send, *receive = &plan->receive, *either = trial->is_root ? send : receive;
    enum arrangement arrangement = plan->movement->arrangement;
    int root = trial->root_argument;

    /* What does not count is given nonsense. */
    bool has_send = send->blocks && !plan->send_in_place, has_receive = receive->blocks && !plan->receive_in_place;
    void *from = plan->send_in_place ? MPI_IN_PLACE : has_send ? send->memory : NULL;
    void *to = plan->receive_in_place ? MPI_IN_PLACE : has_receive ? receive->memory : NULL;
    MPI_Datatype send_type = has_send ? send->type : MPI_DATATYPE_NULL;
    MPI_Datatype receive_type = has_receive ? receive->type : MPI_DATATYPE_NULL;

#define SEND from, has_send ? send->count : -1, send_type
#define RECEIVE to, has_receive ? receive->count : -1, receive_type
#define ARRAYS(half, width) has_##half ? half->width##counts : NULL, has_##half ? half->width##displacements : NULL
#define ALLGATHERV(width) SEND, to, ARRAYS(receive, width), receive_type
#define GATHERV(width) ALLGATHERV(width), root
#define SCATTERV(width) from, ARRAYS(send, width), send_type, RECEIVE, root
#define ALLTOALLV(width) from, ARRAYS(send, width), send_type, to, ARRAYS(receive, width), receive_type
#define ALLTOALLW(width) from, ARRAYS(send, width), send->types, to, ARRAYS(receive, width), receive->types
#define NEIGHBOR_ALLTOALLW(width)                                                                 \
    from, send->width##counts, send->wide_displacements, send->types, to, receive->width##counts, \
        receive->wide_displacements, receive->types

    switch (plan->movement->pattern) {
    case BCAST: return CALL(trial, Bcast, bcast, either->memory, either->count, either->type, root);
    case GATHER:
        if (arrangement == EVEN) return CALL(trial, Gather, gather, SEND, RECEIVE, root);
        return CALL_WITH_ARRAYS(trial, Gatherv, gatherv, GATHERV);
    case SCATTER:
        if (arrangement == EVEN) return CALL(trial, Scatter, scatter, SEND, RECEIVE, root);
        return CALL_WITH_ARRAYS(trial, Scatterv, scatterv, SCATTERV);
    case ALLGATHER:
        if (arrangement == EVEN) return CALL(trial, Allgather, allgather, SEND, RECEIVE);
        return CALL_WITH_ARRAYS(trial, Allgatherv, allgatherv, ALLGATHERV);
    case ALLTOALL:
        if (arrangement == EVEN) return CALL(trial, Alltoall, alltoall, SEND, RECEIVE);
        if (arrangement == UNEVEN) return CALL_WITH_ARRAYS(trial, Alltoallv, alltoallv, ALLTOALLV);
        return CALL_WITH_ARRAYS(trial, Alltoallw, alltoallw, ALLTOALLW);
    case NEIGHBOR_ALLGATHER:
        if (arrangement == EVEN) return CALL(trial, Neighbor_allgather, neighbor_allgather, SEND, RECEIVE);
        return CALL_WITH_ARRAYS(trial, Neighbor_allgatherv, neighbor_allgatherv, ALLGATHERV);
    default:
        if (arrangement == EVEN) return CALL(trial, Neighbor_alltoall, neighbor_alltoall, SEND, RECEIVE);
        if (arrangement == UNEVEN) return CALL_WITH_ARRAYS(trial, Neighbor_alltoallv, neighbor_alltoallv, ALLTOALLV);
        return CALL_WITH_ARRAYS(trial, Neighbor_alltoallw, neighbor_alltoallw, NEIGHBOR_ALLTOALLW);
    }
}

static void lay_out(struct plan *plan, struct half *half, bool is_single)
{
    uint64_t draw = trial_draw(plan->trial, LAYOUT, plan->trial->self, half == &plan->send);

    half_lay_out(half, is_single ? EVEN : plan->movement->arrangement, draw % LAYOUTS, draw);
}

static void carry_out(struct plan *plan)
{
    struct trial *trial = plan->trial;
    enum pattern pattern = plan->movement->pattern;

    lay_out(plan, &plan->send, pattern == GATHER || pattern == ALLGATHER || pattern == NEIGHBOR_ALLGATHER);
    lay_out(plan, &plan->receive, pattern == SCATTER);
    for (; trial_has_round(trial); trial->round++) {
        prepare(plan);
        if (trial->round == 0) EXPECT_EQUAL(call(plan), MPI_SUCCESS);
        trial_complete(trial);
        half_verify(&plan->send, trial, plan->movement->name);
        half_verify(&plan->receive, trial, plan->movement->name);
    }
    half_free(&plan->send);
    half_free(&plan->receive);
}

void try_movement(struct trial *trial, int which)
{
    struct plan plan = {.trial = trial, .movement = &movements[which]};

    if (plan.movement->pattern == BCAST) trial->scale *= 3;
    plan_among_all(&plan);
    carry_out(&plan);
}

void try_neighbour_movement(struct trial *trial, int which, const struct edges *edges)
{
    struct plan plan = {.trial = trial, .movement = &movements[MOVEMENTS + which]};
    bool is_alltoall = plan.movement->pattern == NEIGHBOR_ALLTOALL;

    trial->in_place = false;
    for (int i = 0; i < (is_alltoall ? edges->out : 1); i++) sends(&plan, i);
    for (int i = 0; i < edges->in; i++) receives(&plan, edges->sources[i], is_alltoall ? edges->source_edges[i] : 0);
    carry_out(&plan);
}
