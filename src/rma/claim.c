#include "rma/claim.h"

#define EXCLUSIVE_HOLDER (UINT32_C(1) << 31)

enum attempt { TAKEN, HELD_AT_BOARD, HELD_IN_LOBBY };

static bool is_empty(const struct line *line)
{
    return line->left == line->joined;
}

static void join(struct line *line, struct ticket *ticket)
{
    if (!ticket->taken) *ticket = (struct ticket){true, line->joined++};
}

static void leave(struct line *line, struct ticket *ticket)
{
    if (ticket->taken) line->left++;
    ticket->taken = false;
}

/* It is a claim's turn when as many have left the line as had joined before it. */
static bool has_reached(const struct line *line, uint32_t number)
{
    return (int32_t)(line->left - number) >= 0;
}

static bool has_turn(struct line *line, struct ticket *ticket)
{
    if (likely(!ticket->taken && is_empty(line))) return true;
    join(line, ticket);
    return has_reached(line, ticket->number);
}

uint64_t claim_turn(const struct segment *segment, const struct claim *claim)
{
    if (!claim->exclusive || !claim->at_board.taken) return 0;
    return (uint64_t)(seat_of(segment, claim->board) + 1) << 32 | claim->at_board.number;
}

bool turn_has_come(const struct segment *segment, uint64_t turn)
{
    return !turn || has_reached(&board_at(segment, (int)(turn >> 32) - 1)->lock.line, (uint32_t)turn);
}

const struct board *find_exclusive_holding(const struct segment *segment)
{
    if (!segment->lobby->has_had_exclusive) return NULL;
    for (int seat = 0; seat < segment->seats; seat++)
        if (board_at(segment, seat)->lock.holders & EXCLUSIVE_HOLDER) return board_at(segment, seat);
    return NULL;
}

static enum attempt take_shared(struct lock *lock)
{
    if (lock->holders & EXCLUSIVE_HOLDER) return HELD_AT_BOARD;
    if (likely(!(lock->holders++ & EXCLUSIVE_HOLDER))) return TAKEN;
    lock->holders--;
    return HELD_AT_BOARD;
}

/* This and take_all each mark their own word and then look at the other's, so at least one of two backs off. Exclusive
 * locks on different boards write no common cache line. */
static enum attempt take_exclusive(struct lobby *lobby, struct lock *lock)
{
    if (unlikely(!lobby->has_had_exclusive)) lobby->has_had_exclusive = true;
    if (lobby->lock.holders) return HELD_IN_LOBBY;
    if (lock->holders || !atomic_compare_exchange_strong(&lock->holders, &(uint32_t){0}, EXCLUSIVE_HOLDER))
        return HELD_AT_BOARD;
    if (likely(!lobby->lock.holders)) return TAKEN;
    lock->holders -= EXCLUSIVE_HOLDER;
    return HELD_IN_LOBBY;
}

static enum attempt take_all(const struct segment *segment, bool was_refused)
{
    if (was_refused && find_exclusive_holding(segment)) return HELD_IN_LOBBY;
    segment->lobby->lock.holders++;
    if (likely(!find_exclusive_holding(segment))) return TAKEN;
    segment->lobby->lock.holders--;
    return HELD_IN_LOBBY;
}

static enum attempt take(const struct segment *segment, const struct claim *claim)
{
    if (!claim->board) return take_all(segment, claim->in_lobby.taken);
    return claim->exclusive ? take_exclusive(segment->lobby, &claim->board->lock) : take_shared(&claim->board->lock);
}

FAST_PATH bool claim_try(const struct segment *segment, struct claim *claim)
{
    if (unlikely(claim->skips_lines)) {
        claim_abandon(segment, claim);
        return take(segment, claim) == TAKEN;
    }

    struct line *in_lobby = &segment->lobby->lock.line;
    bool turn_at_board = !claim->board || has_turn(&claim->board->lock.line, &claim->at_board);

    /* Whatever holds up the claims ahead at a board would hold up an exclusive one too. */
    if (!turn_at_board && (claim->exclusive || !claim->insists)) {
        leave(in_lobby, &claim->in_lobby);
        return false;
    }

    bool turn_in_lobby = (claim->board && !claim->exclusive) || has_turn(in_lobby, &claim->in_lobby);
    if (!turn_in_lobby && !claim->insists) return false;

    switch (take(segment, claim)) {
    case TAKEN:
        claim->has_overtaken = !turn_at_board || !turn_in_lobby;
        claim_abandon(segment, claim);
        return true;
    case HELD_AT_BOARD:
        join(&claim->board->lock.line, &claim->at_board);
        leave(in_lobby, &claim->in_lobby);
        break;
    case HELD_IN_LOBBY: join(in_lobby, &claim->in_lobby); break;
    }
    return false;
}

FAST_PATH void claim_abandon(const struct segment *segment, struct claim *claim)
{
    if (claim->board) leave(&claim->board->lock.line, &claim->at_board);
    leave(&segment->lobby->lock.line, &claim->in_lobby);
}

FAST_PATH bool claim_release(const struct segment *segment, struct board *board, bool exclusive)
{
    struct lock *lock = board ? &board->lock : &segment->lobby->lock;

    lock->holders -= exclusive ? EXCLUSIVE_HOLDER : 1;
    return !is_empty(&lock->line) || (exclusive && !is_empty(&segment->lobby->lock.line));
}
