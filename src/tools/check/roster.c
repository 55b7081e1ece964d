#include "tools/check/roster.h"

#include "base/memory.h"

#include <stdint.h>

enum { MEETINGS_PER_RANK = 32, MOST_ROUNDS = 5 };

static int count_meetings(const struct roster *roster)
{
    int smallest = roster->size, largest = 0;

    for (int node = 0; node < roster->node_count; node++) {
        smallest = MIN(smallest, roster_size_of(roster, node));
        largest = MAX(largest, roster_size_of(roster, node));
    }
    return roster->node_count == 1 ? 0 : MAX(largest, MIN(roster->node_count - 1, smallest * MEETINGS_PER_RANK));
}

struct roster roster_make(int size, int (*leader_of)(int rank))
{
    struct roster roster = {size, 0, NEW_ARRAY(int, size), NEW_ARRAY(int, size), NEW_ARRAY(int, size + 2), 0};

    /* A counting sort. The counts begin two places on, and filling moves each start to its own place. */
    for (int rank = 0; rank < size; rank++) {
        int leader = leader_of(rank);
        roster.node_of[rank] = leader == rank ? roster.node_count++ : roster.node_of[leader];
        roster.start[roster.node_of[rank] + 2]++;
    }
    for (int node = 0; node < roster.node_count; node++) roster.start[node + 2] += roster.start[node + 1];
    for (int rank = 0; rank < size; rank++) roster.ranks[roster.start[roster.node_of[rank] + 1]++] = rank;
    roster.meetings = count_meetings(&roster);
    return roster;
}

void roster_free(struct roster *roster)
{
    free(roster->node_of);
    free(roster->ranks);
    free(roster->start);
}

static int wrap(int number, int count)
{
    return (number % count + count) % count;
}

int roster_rank_at(const struct roster *roster, int node, int place)
{
    node = wrap(node, roster->node_count);
    return roster->ranks[roster->start[node] + wrap(place, roster_size_of(roster, node))];
}

int roster_place_of(const struct roster *roster, int rank)
{
    int place = 0;

    while (roster_rank_at(roster, roster->node_of[rank], place) != rank) place++;
    return place;
}

int roster_distance(const struct roster *roster, int meeting)
{
    return 1 + (int)((int64_t)meeting * (roster->node_count - 1) / roster->meetings);
}

int roster_rounds(const struct roster *roster)
{
    return roster->node_count == 1 ? 0 : MIN(roster->node_count, MOST_ROUNDS);
}

/* Partners have the same sum, which makes them near each other in one round and far apart in another. */
int roster_partner(const struct roster *roster, int node, int round)
{
    int partner = wrap(round * (roster->node_count / roster_rounds(roster)) - node, roster->node_count);

    return partner == node ? -1 : partner;
}
