#include "recovery/agreement.h"

#include "base/memory.h"

#include <string.h>

enum { NOBODY = -1 };

/* ---- Ballots ---- */

static int dead_below(const struct ballot *ballot, int member)
{
    int low = 0, high = ballot->dead_count;

    while (low < high) {
        int middle = low + (high - low) / 2;

        if (ballot->dead[middle] < member)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool ballot_has_dead(const struct ballot *ballot, int member)
{
    int place = dead_below(ballot, member);

    return place < ballot->dead_count && ballot->dead[place] == member;
}

struct ballot *ballot_add_dead(struct ballot *ballot, int member)
{
    if (ballot_has_dead(ballot, member)) return ballot;

    int place = dead_below(ballot, member);
    ballot = memory_resize(ballot, 1, ballot_bytes(ballot->dead_count + 1));
    memmove(&ballot->dead[place + 1], &ballot->dead[place], (ballot->dead_count++ - place) * sizeof *ballot->dead);
    ballot->dead[place] = member;
    return ballot;
}

bool ballot_is_sound(const struct ballot *ballot, size_t bytes, int size)
{
    if (bytes < sizeof *ballot || ballot->dead_count < 0 || bytes != ballot_bytes(ballot->dead_count)) return false;
    for (int i = 0; i < ballot->dead_count; i++)
        if (ballot->dead[i] < (i ? ballot->dead[i - 1] + 1 : 0) || ballot->dead[i] >= size) return false;
    return true;
}

static struct ballot *merge(struct ballot *ballot, const struct ballot *other)
{
    ballot->flags[0] &= other->flags[0];
    ballot->flags[1] &= other->flags[1];
    ballot->held &= other->held;
    ballot->acknowledged = MIN(ballot->acknowledged, other->acknowledged);
    for (int i = 0; i < other->dead_count; i++) ballot = ballot_add_dead(ballot, other->dead[i]);
    return ballot;
}

/* ---- The tree of the living ---- */

static bool is_dead(const struct agreement *agreement, int member)
{
    return ballot_has_dead(agreement->ballot, member);
}

static struct contact *contact_of(struct agreement *agreement, int member)
{
    for (int i = 0; i < agreement->contact_count; i++)
        if (agreement->contacts[i].member == member) return &agreement->contacts[i];
    agreement->contacts = memory_resize(agreement->contacts, agreement->contact_count + 1, sizeof(struct contact));
    agreement->contacts[agreement->contact_count] = (struct contact){.member = member};
    return &agreement->contacts[agreement->contact_count++];
}

static int parent_of_self(const struct agreement *agreement)
{
    int member = agreement->self;

    while (member) {
        member = (member - 1) / agreement->fan;
        if (!is_dead(agreement, member)) return member;
    }
    while (member < agreement->self && is_dead(agreement, member)) member++;
    return member == agreement->self ? NOBODY : member;
}

static void tell_once(struct agreement *agreement, struct contact *contact, enum say say)
{
    if (!contact->was_told) agreement->send(agreement, contact->member, say);
    contact->was_told = true;
}

/* Whether the nearest living descendants of `member` have all reported. One that has been adopted may have decided long
 * ago, and would say nothing unless it were asked. */
static bool have_reported(struct agreement *agreement, int member)
{
    int64_t first = (int64_t)member * agreement->fan + 1, end = MIN(first + agreement->fan, agreement->size);
    bool all = true;

    for (int64_t child = first; child < end; child++) {
        if (is_dead(agreement, (int)child)) {
            all &= have_reported(agreement, (int)child);
        } else if (child != agreement->self) {
            struct contact *contact = contact_of(agreement, (int)child);

            if (!contact->has_reported && member != agreement->self) tell_once(agreement, contact, SAY_QUESTION);
            all &= contact->has_reported;
        }
    }
    return all;
}

/* ---- Steps ---- */

static void decide(struct agreement *agreement, int informant)
{
    agreement->has_decided = true;
    for (int i = 0; i < agreement->contact_count; i++) {
        const struct contact *contact = &agreement->contacts[i];

        if (contact->awaits_decision && contact->member != informant && !is_dead(agreement, contact->member))
            agreement->send(agreement, contact->member, SAY_DECISION);
    }
    free(agreement->contacts);
    agreement->contacts = NULL;
    agreement->contact_count = 0;
}

static void advance(struct agreement *agreement)
{
    int parent = parent_of_self(agreement);
    bool is_complete = have_reported(agreement, agreement->self);

    if (parent == NOBODY && agreement->self) is_complete &= have_reported(agreement, 0);
    if (!is_complete) return;
    if (parent == NOBODY)
        decide(agreement, NOBODY);
    else
        tell_once(agreement, contact_of(agreement, parent), SAY_REPORT);
}

void agreement_begin(struct agreement *agreement)
{
    advance(agreement);
}

void agreement_hear(struct agreement *agreement, int from, enum say say, const struct ballot *ballot)
{
    if (is_dead(agreement, from)) return;
    if (agreement->has_decided) {
        if (say != SAY_DECISION) agreement->send(agreement, from, SAY_DECISION);
    } else if (say == SAY_DECISION) {
        free(agreement->ballot);
        agreement->ballot = memory_duplicate(ballot, ballot_bytes(ballot->dead_count));
        decide(agreement, from);
    } else {
        struct contact *contact = contact_of(agreement, from);

        contact->awaits_decision = true;
        contact->has_reported |= say == SAY_REPORT;
        agreement->ballot = merge(agreement->ballot, ballot);
        advance(agreement);
    }
}

void agreement_mourn(struct agreement *agreement, int member)
{
    if (agreement->has_decided || is_dead(agreement, member)) return;
    agreement->ballot = ballot_add_dead(agreement->ballot, member);
    advance(agreement);
}

void agreement_clear(struct agreement *agreement)
{
    free(agreement->ballot);
    free(agreement->contacts);
    *agreement = (struct agreement){0};
}
