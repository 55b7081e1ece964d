/* What the trials share: who this rank is, what it has found, and messages that are given up at a deadline. */
#pragma once

#include "tools/check/findings.h"
#include "tools/check/roster.h"

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

enum tag { TAG_FINDINGS, TAG_GO_ON, TAG_SHORT, TAG_LONG, TAG_ECHO, TAG_FIGURES };

struct trial {
    struct roster roster;
    int rank, node, place;
    MPI_Comm comm; /* the world, whose errors are returned */
    int64_t patience, deadline;
    struct findings findings;
};

/* What the main thread is doing, for the watchdog to say. */
extern const char *_Atomic trial_activity;
extern _Atomic int trial_peer;

/* A send or a receive. One that is given up keeps its buffer, so that must not be freed. */
struct transfer {
    MPI_Request request;
    MPI_Status status;
    int peer, error;
};

struct transfer trial_send(const struct trial *trial, const void *data, size_t bytes, int peer, enum tag tag);
struct transfer trial_receive(const struct trial *trial, void *data, size_t bytes, int peer, int tag);

/* Waits until the deadline, and says whether the transfer ended well. Only a wait that is timed keeps its core. */
bool trial_await(struct transfer *transfer, int64_t deadline, bool is_timed);

/* The same until the trial's deadline, and a failure is a fault. */
bool trial_expect(struct trial *trial, struct transfer *transfer, bool is_timed);

/* Words that depend on the seed and on their position. Others than those are a fault. */
void trial_fill(uint64_t *words, size_t count, uint64_t seed);
bool trial_verify(struct trial *trial, const uint64_t *words, size_t count, uint64_t seed, int peer, const char *what);

/* ---- The trials. Each returns by the deadline, but for the last two, whose calls block. ---- */

void try_messages(struct trial *trial);
void try_speed(struct trial *trial);

struct collective_times {
    double barrier, allreduce; /* in seconds */
};

struct collective_times try_collectives(struct trial *trial);
void try_windows(struct trial *trial);

/* Brings the findings of each node's ranks to its leader, and those of each node to `nodes` at rank 0. */
void trial_gather(struct trial *trial, struct findings *nodes);

/* Rank 0 lets the others go on. If it has found a fault, it ends the job instead. */
void trial_go_on(struct trial *trial);
