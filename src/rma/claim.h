/* Locks in a node's shared memory. Nothing here waits.
 *
 * A board's lock counts its shared holders, or has one exclusive holder. The lobby's counts those who have locked all
 * the boards at once, which takes them one atomic. Those counts alone keep holders apart.
 *
 * Fairness is a courtesy on top. A claim that is refused joins a line, and later claims wait behind it. But a holder
 * may be waiting for one of those, as when two ranks take shared locks in opposite orders, and then to keep the line
 * would be a deadlock. So a claim that has waited long enough insists, and gets the lock if no holder is in its way. */
#pragma once

#include "rma/board.h"

struct claim {
    struct board *board; /* NULL for a shared lock on all */
    bool exclusive;
    bool insists, has_overtaken;
    bool skips_lines; /* a rank that has died may be in them for ever */
    struct ticket {
        bool taken;
        uint32_t number;
    } at_board, in_lobby;
};

/* Takes the lock, or stays in line for it. */
bool claim_try(const struct segment *segment, struct claim *claim);

/* Leaves the line without the lock. */
void claim_abandon(const struct segment *segment, struct claim *claim);

/* Gives up a lock that is held, and says whether anybody may be waiting for that. */
bool claim_release(const struct segment *segment, struct board *board, bool exclusive);

/* No release helps an exclusive claim before its turn at the board. This names that turn, or is 0, which has come. */
uint64_t claim_turn(const struct segment *segment, const struct claim *claim);
bool turn_has_come(const struct segment *segment, uint64_t turn);

/* A board that somebody holds exclusively, or NULL. */
const struct board *find_exclusive_holding(const struct segment *segment);
