/* Barrier and broadcast. */
#include "coll/build.h"

/* Dissemination: after each round a rank has heard, at first or second hand, from twice as many. */
void build_barrier(struct schedule *schedule, const struct team *team)
{
    struct buffer nothing = buffer_of_bytes(NULL, 0);

    for (int distance = 1; distance < team->size; distance *= 2) {
        schedule_send(schedule, team, around(team->rank, distance, team->size), nothing);
        schedule_receive(schedule, team, around(team->rank, -distance, team->size), nothing);
        schedule_wait(schedule);
    }
}

static void binomial(struct schedule *schedule, const struct team *team, struct buffer data, int root)
{
    int size = team->size, place = around(team->rank, -root, size), span = binomial_span(place, size);

    if (place) schedule_receive(schedule, team, around(team->rank, -span, size), data);
    schedule_wait(schedule);
    for (int distance = span / 2; distance; distance /= 2)
        if (place + distance < size) schedule_send(schedule, team, around(team->rank, distance, size), data);
    schedule_wait(schedule);
}

struct buffer build_packed(struct schedule *schedule, struct buffer data, bool is_source)
{
    if (buffer_is_contiguous(&data)) return buffer_of_bytes(buffer_start(&data), buffer_size(&data));

    struct buffer packed = schedule_scratch_bytes(schedule, buffer_size(&data));
    if (is_source) schedule_copy(schedule, packed, data);
    return packed;
}

void build_unpack(struct schedule *schedule, struct buffer data, struct buffer packed)
{
    if (!buffer_is_contiguous(&data)) schedule_copy(schedule, data, packed);
}

/* It cuts the packed form, since the ranks' datatypes may differ. */
static void scatter_then_allgather(struct schedule *schedule, const struct team *team, struct buffer data, int root)
{
    struct buffer packed = build_packed(schedule, data, team->rank == root);
    struct blocks shares = schedule_even_blocks(schedule, packed, team->size);

    build_scatter_in_place(schedule, team, &shares, root);
    build_allgather(schedule, team, &shares, root, choose_allgather(team->size, packed.count));
    if (team->rank != root) build_unpack(schedule, data, packed);
}

void build_bcast(struct schedule *schedule, const struct team *team, struct buffer data, int root)
{
    MPI_Count bytes = buffer_size(&data);
    bool is_long = team->size > 4 && bytes >= 64 * KIB;

    if (bytes && team->size > 1 &&
        algorithm_for(COLL_BCAST, is_long ? ALGORITHM_SCATTER : ALGORITHM_BINOMIAL) == ALGORITHM_SCATTER)
        scatter_then_allgather(schedule, team, data, root);
    else
        binomial(schedule, team, data, root);
}
