/* The prefix reductions. */
#include "base/settings.h"
#include "coll/build.h"

enum { SEGMENT_BYTES = 64 * KIB, MOST_SEGMENTS = 4096 };

/* Both algorithms work among the ranks from `first`, in place. */
static void doubling(struct schedule *schedule, const struct team *team, int first, struct buffer prefix)
{
    int rank = team->rank;
    struct buffer incoming = rank > first ? schedule_scratch(schedule, prefix.count, prefix.type) : prefix;

    for (int distance = 1; distance < team->size - first; distance *= 2) {
        if (distance < team->size - rank) schedule_send(schedule, team, rank + distance, prefix);
        if (rank - distance >= first) schedule_receive(schedule, team, rank - distance, incoming);
        schedule_wait(schedule);
        if (rank - distance >= first) schedule_combine(schedule, incoming, prefix, prefix);
    }
}

/* A pipeline: each rank passes one segment on while it receives the next. */
static void chain(struct schedule *schedule, const struct team *team, int first, struct buffer prefix)
{
    int rank = team->rank, segments = MIN(buffer_size(&prefix) / SEGMENT_BYTES + 1, MOST_SEGMENTS);
    struct buffer incoming = schedule_scratch(schedule, prefix.count / segments + 1, prefix.type);

    for (int i = 0; i < segments; i++) {
        MPI_Count begin = even_cut(prefix.count, segments, i);
        struct buffer segment = buffer_slice(&prefix, begin, even_cut(prefix.count, segments, i + 1) - begin);

        incoming.count = segment.count;
        if (rank > first) schedule_receive(schedule, team, rank - 1, incoming);
        schedule_wait(schedule);
        if (rank > first) schedule_combine(schedule, incoming, segment, segment);
        if (rank + 1 < team->size) schedule_send(schedule, team, rank + 1, segment);
    }
    schedule_wait(schedule);
}

/* The two associate differently, so a choice by length would make the bits depend on it. */
static void scan_in_place(struct schedule *schedule, enum collective_kind kind, const struct team *team, int first,
                          struct buffer prefix)
{
    MPI_Count segments = buffer_size(&prefix) / SEGMENT_BYTES;
    bool is_long =
        segments && !settings.reproducible && segments * MAX(30 - __builtin_clz(team->size), 1) >= team->size;

    if (algorithm_for(kind, is_long ? ALGORITHM_CHAIN : ALGORITHM_DOUBLING) == ALGORITHM_CHAIN)
        chain(schedule, team, first, prefix);
    else
        doubling(schedule, team, first, prefix);
}

void build_scan(struct schedule *schedule, const struct team *team, struct buffer input, struct buffer result)
{
    schedule_copy(schedule, result, input);
    scan_in_place(schedule, COLL_SCAN, team, 0, result);
}

/* Each rank hands its input to the next, and a scan of those follows. */
void build_exscan(struct schedule *schedule, const struct team *team, struct buffer input, struct buffer result)
{
    int rank = team->rank;
    bool in_place = rank > 0 && input.address == result.address;
    struct buffer incoming = in_place ? schedule_scratch(schedule, input.count, input.type) : result;

    if (rank + 1 < team->size) schedule_send(schedule, team, rank + 1, input);
    if (rank > 0) schedule_receive(schedule, team, rank - 1, incoming);
    schedule_wait(schedule);
    if (rank == 0) return;
    schedule_copy(schedule, result, incoming);
    scan_in_place(schedule, COLL_EXSCAN, team, 1, result);
}
