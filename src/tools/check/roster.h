/* The job's nodes, and who exchanges messages with whom. Every rank works this out alone, since messages may not pass.
 */
#pragma once

struct roster {
    int size, node_count;
    int *node_of; /* for each rank */
    int *ranks;   /* node after node */
    int *start;   /* where each node begins in `ranks`, and where the last ends */
    int meetings; /* how many times each node sends to another */
};

/* `leader_of` gives the lowest rank on the node of a rank. */
struct roster roster_make(int size, int (*leader_of)(int rank));
void roster_free(struct roster *roster);

static inline int roster_size_of(const struct roster *roster, int node)
{
    return roster->start[node + 1] - roster->start[node];
}

/* Both numbers go round. The rank at place 0 leads its node. */
int roster_rank_at(const struct roster *roster, int node, int place);
int roster_place_of(const struct roster *roster, int rank);

/* The ranks of a node take turns at its meetings, in which it sends to the node this far ahead. So every rank uses its
 * device, and many ranks cover all pairs of many nodes with a few connections each. */
int roster_distance(const struct roster *roster, int meeting);

/* For timing, nodes pair off in a few rounds. The partner is -1 for a node that sits the round out. */
int roster_rounds(const struct roster *roster);
int roster_partner(const struct roster *roster, int node, int round);
