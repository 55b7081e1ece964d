/* One random call of a collective, and its buffers. All ranks of the communicator draw the same trial, and any of them
 * can work out what another sends. */
#pragma once

#include "support/expect.h"

enum { MOST_BLOCKS = 128 };

enum form { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };

struct trial {
    MPI_Comm comm;
    uint64_t seed;
    enum form form;
    bool wide, in_place; /* the `_c` form; MPI_IN_PLACE where it is allowed */
    int scale;           /* the most pairs of ints in a block */
    int round;           /* a persistent collective has two, with different data */
    MPI_Request request;

    /* Ranks have numbers across both groups of an intercommunicator: the first group, and then the second. */
    bool is_inter;
    int rank, size, remote_size;
    int self, first_local, first_remote;

    int root, root_argument; /* the former in those numbers */
    bool is_root, is_member;
};

struct trial trial_new(MPI_Comm comm, bool in_second_group, uint64_t seed);

/* A number that all ranks draw alike for the same subject. */
uint64_t trial_draw(const struct trial *trial, int subject, int a, int b);

/* The call is made in round 0 alone, and completed in each. */
void trial_complete(struct trial *trial);
bool trial_has_round(struct trial *trial);

/* Ways to lay out pairs of ints. They have one signature, so any may be sent to any other. */
enum layout { LAYOUT_INTS, LAYOUT_PAIRS, LAYOUT_SPACED, LAYOUT_SWAPPED, LAYOUTS };
extern MPI_Datatype layout_types[LAYOUTS];
void layouts_create(void);
void layouts_free(void);

/* The arguments of one half of a call, sending or receiving, in all widths, with memory that has guards in its gaps. */
enum arrangement { EVEN, UNEVEN, TYPED };

struct half {
    int blocks, length;
    unsigned *memory, *expected;
    int pairs[MOST_BLOCKS], starts[MOST_BLOCKS];
    enum layout layouts[MOST_BLOCKS];

    int count, counts[MOST_BLOCKS], displacements[MOST_BLOCKS];
    MPI_Count wide_counts[MOST_BLOCKS];
    MPI_Aint wide_displacements[MOST_BLOCKS];
    MPI_Datatype type, types[MOST_BLOCKS];
};

/* The caller has set `blocks` and `pairs`. */
void half_lay_out(struct half *half, enum arrangement arrangement, enum layout layout, uint64_t seed);
void half_free(struct half *half);

/* Where int `index` of a block is. */
int half_place(const struct half *half, int block, int index);

/* Sets both the memory and what is expected of it. */
void half_fill(struct half *half, int block, uint64_t key);
void half_expect(struct half *half, int block, uint64_t key);
void half_verify(const struct half *half, const struct trial *trial, const char *name);

static inline unsigned value_of(uint64_t key, int index)
{
    return (unsigned)((key + (uint64_t)index * 0x9e3779b97f4a7c15) >> 32);
}

/* Makes the call in the trial's form. `suffix` is empty or _c. */
#define CALL_FORM(trial, Name, name, suffix, ...)                               \
    ((trial)->form == BLOCKING ? MPI_##Name##suffix(__VA_ARGS__, (trial)->comm) \
     : (trial)->form == NONBLOCKING                                             \
         ? MPI_I##name##suffix(__VA_ARGS__, (trial)->comm, &(trial)->request)   \
         : MPI_##Name##_init##suffix(__VA_ARGS__, (trial)->comm, MPI_INFO_NULL, &(trial)->request))
#define CALL(trial, Name, name, ...) \
    ((trial)->wide ? CALL_FORM(trial, Name, name, _c, __VA_ARGS__) : CALL_FORM(trial, Name, name, , __VA_ARGS__))

/* The same where the widths take different arrays. `ARGUMENTS(width)` pastes `width` before the arrays' names. */
#define CALL_WITH_ARRAYS(trial, Name, name, ARGUMENTS) \
    ((trial)->wide ? CALL_FORM(trial, Name, name, _c, ARGUMENTS(wide_)) : CALL_FORM(trial, Name, name, , ARGUMENTS()))

/* The numbers of collectives that these can try. */
enum { MOVEMENTS = 10, NEIGHBOUR_MOVEMENTS = 5, REDUCTIONS = 6 };
void try_movement(struct trial *trial, int which);
void try_reduction(struct trial *trial, int which);

/* Edge i brings what its source sent along the edge that has the number `source_edges[i]` there. */
struct edges {
    int in, out;
    int sources[MOST_BLOCKS], source_edges[MOST_BLOCKS];
};
void try_neighbour_movement(struct trial *trial, int which, const struct edges *edges);
