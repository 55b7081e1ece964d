/* The agreement, driven through every order of events in small jobs, and through one order in large ones.
 *
 * An event is that a member begins, reads a message, dies, or learns of a death. It ignores the dead, so what they had
 * not sent when they died is covered too. $MODEL, such as "5 2 2", checks other members, fan and deaths than CI does.
 */
#include "base/hash.h"
#include "base/memory.h"
#include "recovery/agreement.h"
#include "support/unit.h"

#include <stdio.h>
#include <string.h>

/* ---- Every order ---- */

enum { MOST_MEMBERS = 7, LONGEST_QUEUE = 3, HAS_ANY = 0x80 };

/* Sets of members are bits. A member's flag lacks its own bit, so the flags show who has contributed. */
struct note {
    uint8_t say, contributors, dead;
};

struct member {
    bool has_begun, has_decided;
    uint8_t contributors, dead;
    uint8_t contacts, told, reported, awaiting;
    struct note inbox[MOST_MEMBERS][LONGEST_QUEUE];
};

struct world {
    uint8_t dead;
    struct member members[MOST_MEMBERS];
};

static struct {
    int size, fan, deaths;
    uint64_t *seen; /* the hashes of states, in an open table */
    size_t capacity, states, endings, faults;
    struct world *changing;
} model;

static struct ballot *ballot_of(uint8_t contributors, uint8_t dead)
{
    struct ballot *ballot = NEW(struct ballot);

    ballot->flags[0] = ~contributors;
    for (int member = 0; member < model.size; member++)
        if (dead >> member & 1) ballot = ballot_add_dead(ballot, member);
    return ballot;
}

static struct note note_of(const struct ballot *ballot, enum say say)
{
    struct note note = {HAS_ANY | say, (uint8_t)~ballot->flags[0], 0};

    for (int i = 0; i < ballot->dead_count; i++) note.dead |= 1 << ballot->dead[i];
    return note;
}

static void enqueue(struct agreement *agreement, int to, enum say say)
{
    struct note *queue = model.changing->members[to].inbox[agreement->self];
    int length = 0;

    if (model.changing->dead >> to & 1) return;
    while (length < LONGEST_QUEUE && queue[length].say) length++;
    CU_ASSERT_FATAL(length < LONGEST_QUEUE);
    queue[length] = note_of(agreement->ballot, say);
}

static struct agreement thaw(struct world *world, int self)
{
    const struct member *member = &world->members[self];
    struct agreement agreement = {
        self,    model.size,          model.fan, ballot_of(member->contributors, member->dead),
        enqueue, member->has_decided, 0,         NEW_ARRAY(struct contact, model.size)};

    for (int other = 0; other < model.size; other++)
        if (member->contacts >> other & 1)
            agreement.contacts[agreement.contact_count++] = (struct contact){
                other, member->told >> other & 1, member->reported >> other & 1, member->awaiting >> other & 1};
    model.changing = world;
    return agreement;
}

static void freeze(struct agreement *agreement, struct member *member)
{
    struct note note = note_of(agreement->ballot, SAY_REPORT);

    member->has_decided = agreement->has_decided;
    member->contributors = note.contributors;
    member->dead = note.dead;
    member->contacts = member->told = member->reported = member->awaiting = 0;
    for (const struct contact *contact = agreement->contacts; agreement->contact_count--; contact++) {
        member->contacts |= 1 << contact->member;
        member->told |= contact->was_told << contact->member;
        member->reported |= contact->has_reported << contact->member;
        member->awaiting |= contact->awaits_decision << contact->member;
    }
    agreement_clear(agreement);
}

static bool is_new(const struct world *world)
{
    uint64_t words[sizeof *world / sizeof(uint64_t) + 1] = {0}, hash = 0;
    size_t bytes = offsetof(struct world, members) + model.size * sizeof(struct member);

    memcpy(words, world, bytes);
    for (size_t i = 0; i <= bytes / sizeof *words; i++) hash = hash_add(hash, words[i]);

    size_t place = hash % model.capacity;
    for (; model.seen[place]; place = (place + 1) % model.capacity)
        if (model.seen[place] == hash) return false;
    if (++model.states > model.capacity / 4 * 3) CU_FAIL_FATAL("the table of states is full");
    model.seen[place] = hash;
    return true;
}

/* The living have one decision. It names only the dead as dead, and has all others' contributions. */
static bool is_right(const struct world *world, bool has_ended)
{
    const struct member *first = NULL;

    for (int self = 0; self < model.size; self++) {
        const struct member *member = &world->members[self];

        if (world->dead >> self & 1 || (!member->has_decided && !has_ended)) continue;
        if (!first) first = member;
        if (!member->has_decided || member->contributors != first->contributors || member->dead != first->dead ||
            member->dead & ~world->dead || (member->contributors | member->dead) != (1 << model.size) - 1)
            return false;
    }
    return true;
}

enum event { EVENT_BEGIN, EVENT_READ, EVENT_MOURN, EVENT_DIE, EVENTS };

static bool can_happen(const struct world *world, int self, enum event event, int other)
{
    const struct member *member = &world->members[self];

    switch (event) {
    case EVENT_BEGIN: return other == self && !member->has_begun;
    case EVENT_READ: return member->has_begun && member->inbox[other]->say;
    case EVENT_MOURN: return !member->has_decided && (world->dead & ~member->dead) >> other & 1;
    default: return other == self && __builtin_popcount(world->dead) < model.deaths;
    }
}

static void read_note(struct agreement *agreement, struct note *queue, int from)
{
    struct note note = *queue;
    struct ballot *ballot = ballot_of(note.contributors, note.dead);

    memmove(queue, queue + 1, (LONGEST_QUEUE - 1) * sizeof *queue);
    queue[LONGEST_QUEUE - 1] = (struct note){0};
    agreement_hear(agreement, from, note.say & ~HAS_ANY, ballot);
    free(ballot);
}

static void happen(struct world *world, int self, enum event event, int other)
{
    struct member *member = &world->members[self];

    if (event == EVENT_DIE) {
        world->dead |= 1 << self;
        *member = (struct member){0};
    } else if (event == EVENT_MOURN && !member->has_begun) {
        member->dead |= 1 << other;
    } else {
        struct agreement agreement = thaw(world, self);

        member->has_begun = true;
        if (event == EVENT_BEGIN) agreement_begin(&agreement);
        if (event == EVENT_READ) read_note(&agreement, member->inbox[other], other);
        if (event == EVENT_MOURN) agreement_mourn(&agreement, other);
        freeze(&agreement, member);
    }
}

static void explore(const struct world *world)
{
    bool has_ended = true;

    if (!is_new(world)) return;
    for (int self = 0; self < model.size; self++)
        for (int event = 0; event < EVENTS && !(world->dead >> self & 1); event++)
            for (int other = 0; other < model.size; other++) {
                if (!can_happen(world, self, event, other)) continue;

                struct world next = *world;
                has_ended &= event == EVENT_DIE;
                happen(&next, self, event, other);
                explore(&next);
            }
    model.endings += has_ended;
    model.faults += !is_right(world, has_ended);
}

static void check_every_order(int size, int fan, int deaths, size_t capacity)
{
    struct world world = {0};

    CU_ASSERT_FATAL(size <= MOST_MEMBERS && fan > 0);
    model = (__typeof__(model)){size, fan, deaths, NEW_ARRAY(uint64_t, capacity), .capacity = capacity};
    for (int self = 0; self < size; self++) world.members[self].contributors = 1 << self;
    explore(&world);
    printf("\n%d members, fan %d, %d deaths: %zu states, %zu endings, %zu faults ", size, fan, deaths, model.states,
           model.endings, model.faults);
    CU_ASSERT(model.endings > 0);
    CU_ASSERT_EQUAL(model.faults, 0);
    free(model.seen);
}

static void survivors_agree_whenever_members_die(void)
{
    static const int shapes[][3] = {{1, 2, 0}, {2, 2, 1}, {3, 1, 2}, {3, 2, 2}, {4, 1, 3},
                                    {4, 2, 3}, {4, 3, 3}, {5, 2, 1}, {6, 2, 1}};
    char *chosen = getenv("MODEL");
    int shape[3];

    for (int i = 0; chosen && i < 3; i++) shape[i] = (int)strtol(chosen, &chosen, 10);
    if (chosen) check_every_order(shape[0], shape[1], shape[2], 1 << 27);
    for (size_t i = 0; !chosen && i < COUNT_OF(shapes); i++)
        check_every_order(shapes[i][0], shapes[i][1], shapes[i][2], 1 << 20);
}

/* ---- Large jobs, in rounds ---- */

static struct {
    struct parcel {
        int from, to;
        enum say say;
        struct ballot *ballot;
    } * parcels;
    int count, *sent;
} post;

static void post_parcel(struct agreement *agreement, int to, enum say say)
{
    struct ballot *copy = memory_duplicate(agreement->ballot, ballot_bytes(agreement->ballot->dead_count));

    post.parcels[post.count++] = (struct parcel){agreement->self, to, say, copy};
    post.sent[agreement->self]++;
}

static int deliver_in_rounds(struct agreement *members)
{
    int rounds = 0;

    for (int next = 0; next < post.count; rounds++)
        for (int end = post.count; next < end; next++) {
            const struct parcel *parcel = &post.parcels[next];

            agreement_hear(&members[parcel->to], parcel->from, parcel->say, parcel->ballot);
            free(parcel->ballot);
        }
    return rounds;
}

/* The first `dead` members are known to be dead from the start. */
static void check_costs(int size, int dead, int most_rounds, int most_messages)
{
    struct agreement *members = NEW_ARRAY(struct agreement, size);
    int agreeing = 0, busiest = 0;

    post = (__typeof__(post)){NEW_ARRAY(struct parcel, 3 * size), 0, NEW_ARRAY(int, size)};
    for (int self = dead; self < size; self++) {
        struct ballot *ballot = NEW(struct ballot);

        ballot->flags[0] = self == size - 1 ? 5 : 7;
        for (int i = 0; i < dead; i++) ballot = ballot_add_dead(ballot, i);
        members[self] = (struct agreement){self, size, 8, ballot, .send = post_parcel};
        agreement_begin(&members[self]);
    }
    CU_ASSERT(deliver_in_rounds(members) <= most_rounds);
    for (int self = dead; self < size; self++) {
        agreeing += members[self].has_decided && members[self].ballot->flags[0] == 5;
        busiest = MAX(busiest, post.sent[self]);
        agreement_clear(&members[self]);
    }
    CU_ASSERT_EQUAL(agreeing, size - dead);
    CU_ASSERT(busiest <= most_messages);
    free(post.parcels);
    free(post.sent);
    free(members);
}

static void a_large_job_takes_few_rounds_and_messages(void)
{
    check_costs(100000, 0, 12, 9);
    check_costs(20000, 2, 10, 36);
}

UNIT_TESTS(UNIT(survivors_agree_whenever_members_die), UNIT(a_large_job_takes_few_rounds_and_messages))
