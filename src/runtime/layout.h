/* Which ranks lie on which node. Nodes are numbered in the order of their lowest ranks. A regular layout is three
 * numbers; any other takes room only where its pattern changes. */
#pragma once

#include <stdbool.h>

struct layout {
    int size, node_count;

    /* In a regular layout, ranks are dealt round the nodes this many at a time, so that a rank's node is
     * rank / run % node_count. It is the size of a full node in blocks, 1 in a cyclic layout, and 0 if not regular. */
    int run;
    bool is_in_blocks; /* each node's ranks are consecutive, though the nodes may differ in size */

    struct stretch *stretches; /* unless it is regular */
    int stretch_count;
};

/* Each takes constant time in a regular layout. In another, the first takes the logarithm of `stretch_count`, and the
 * others go through the stretches. */
int layout_node_of(const struct layout *layout, int rank);
int layout_node_size(const struct layout *layout, int node);
int layout_member(const struct layout *layout, int node, int position); /* the rank; position 0 is the lowest */
int layout_position(const struct layout *layout, int rank);             /* among the ranks of its node */

/* ---- Making one ---- */

struct layout layout_of_one_node(int size);

/* `hosts` has a number for each rank's host, which is less than `size`. */
struct layout layout_of_hosts(const int *hosts, int size);

/* Reads a map such as "(vector,(0,16,128),(16,1,5))", in which each triple is a first host, a number of hosts and the
 * ranks on each, and which repeats until all ranks are placed. Returns false for any other text. */
bool layout_read(const char *map, int size, struct layout *layout);

/* Makes a node of each `node_size` ranks of a node. */
struct layout layout_divided(const struct layout *layout, int node_size);

void layout_free(struct layout *layout);
