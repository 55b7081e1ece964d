/* One member's side of an agreement that outlives deaths. It does no input or output, so a model can drive it.
 *
 * The members form a tree. Ballots are merged on their way up, the root decides, and the decision comes down. A member
 * whose parent has died reports again to its nearest living ancestor, or without one to the lowest living member, which
 * is the root. A new root decides only after each of those has reported; one that has the old root's decision gives
 * that instead. Nothing is taken from a member once it is known to be dead, so all survivors end with the same
 * decision.
 *
 * This is the early-returning agreement of Herault and others (SC 2015). Only the dead may be said to be dead, and a
 * member that has decided must go on answering. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What the members bring, and what they decide. Merging one twice does no harm. */
struct ballot {
    int32_t flags[2];     /* a bitwise and for each group of an intercommunicator */
    int32_t held;         /* another, of bids */
    int32_t acknowledged; /* the fewest deaths that a member has acknowledged */
    int32_t dead_count;
    int32_t dead[]; /* in ascending order; every member that has not contributed is among them */
};

static inline size_t ballot_bytes(int dead_count)
{
    return sizeof(struct ballot) + dead_count * sizeof(int32_t);
}

bool ballot_has_dead(const struct ballot *ballot, int member);

/* The ballot is from malloc, and may move. */
struct ballot *ballot_add_dead(struct ballot *ballot, int member);

/* Whether these bytes from the wire are a ballot of so many members. */
bool ballot_is_sound(const struct ballot *ballot, size_t bytes, int size);

enum say { SAY_REPORT, SAY_QUESTION /* to an adopted child */, SAY_DECISION, SAYS };

struct agreement {
    int self, size, fan;
    struct ballot *ballot; /* all that it has heard of, and in the end the decision */

    /* Sends that ballot. Between two members, what is sent arrives in order. */
    void (*send)(struct agreement *agreement, int to, enum say say);

    /* These start as zeros. */
    bool has_decided;
    int contact_count;
    struct contact {
        int member;
        bool was_told, has_reported, awaits_decision;
    } * contacts;
};

/* These take it as far as it can go. It begins with the deaths that are known in its ballot. */
void agreement_begin(struct agreement *agreement);
void agreement_hear(struct agreement *agreement, int from, enum say say, const struct ballot *ballot);
void agreement_mourn(struct agreement *agreement, int member);

void agreement_clear(struct agreement *agreement);

static inline bool agreement_awaits(const struct agreement *agreement, const struct contact *contact)
{
    return !agreement->has_decided && !contact->has_reported && !ballot_has_dead(agreement->ballot, contact->member);
}
