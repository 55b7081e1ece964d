#include "recovery/council.h"

#include "base/memory.h"
#include "base/tree.h"
#include "recovery/deaths.h"
#include "recovery/lookout.h"
#include "runtime/runtime.h"

/* A council outlives its communicator, since a member whose parent has died may yet ask for the last decision. */
enum { RETIRED_KEPT = 1024 };

struct heading {
    uint64_t lineage;
    uint32_t number;
    int32_t from;
    uint64_t say; /* a ballot follows */
};

struct sitting {
    struct agreement agreement;
    struct council *council;
    uint32_t number;
    int deaths_mourned; /* of the plight's */
};

struct council {
    struct object object;
    struct list link; /* in one of the three lists */
    struct comm *comm;
    uint64_t lineage;
    uint32_t proposed, begun;
    struct list motions; /* the first is being decided */

    /* The last two. Every survivor had decided the one before them when the older was decided. */
    struct sitting sittings[2];
};

/* The latest come last. */
static struct list busy = LIST_INITIALIZER(busy), idle = LIST_INITIALIZER(idle), retired = LIST_INITIALIZER(retired);
static int retired_count;

static struct list early_letters = LIST_INITIALIZER(early_letters); /* for agreements that have not begun here */
static const struct letter *letter_in_hand;

static const struct heading *heading_of(const struct letter *letter)
{
    return (const struct heading *)letter->words;
}

/* ---- Councils ---- */

static void move_to(struct list *list, struct council *council)
{
    list_remove(&council->link);
    list_append(list, &council->link);
}

static void retire(struct object *object)
{
    struct council *council = (struct council *)object;

    council->comm = NULL;
    move_to(&retired, council);
    if (++retired_count <= RETIRED_KEPT) return;

    struct council *oldest = CONTAINER_OF(list_pop(&retired), struct council, link);
    for (size_t i = 0; i < COUNT_OF(oldest->sittings); i++) agreement_clear(&oldest->sittings[i].agreement);
    free(oldest);
    retired_count--;
}

static struct council *council_of(struct comm *comm)
{
    struct plight *plight = plight_of(comm);

    if (plight->council) return plight->council;

    struct council *council = plight->council = NEW(struct council);
    object_init(&council->object, OBJECT_INTERNAL, retire);
    council->comm = comm;
    council->lineage = comm->lineage;
    list_init(&council->motions);
    list_append(&idle, &council->link);
    return council;
}

static struct council *find_council(uint64_t lineage)
{
    struct list *const lists[] = {&busy, &idle, &retired};

    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (struct list *link = lists[i]->previous; link != lists[i]; link = link->previous)
            if (CONTAINER_OF(link, struct council, link)->lineage == lineage)
                return CONTAINER_OF(link, struct council, link);
    return NULL;
}

static struct sitting *last_sitting(struct council *council)
{
    return &council->sittings[(council->begun - 1) % 2];
}

/* ---- Letters ---- */

/* One that has decided only answers, and needs no communicator for that. */
static void send_ballot(struct agreement *agreement, int to, enum say say)
{
    const struct sitting *sitting = (struct sitting *)agreement;
    struct heading heading = {sitting->council->lineage, sitting->number, agreement->self, say};
    bool is_answer = letter_in_hand && heading_of(letter_in_hand)->from == to;

    post_send(is_answer ? letter_in_hand->process : member_process(sitting->council->comm, to), SUBJECT_AGREEMENT,
              &heading, sizeof heading, agreement->ballot, ballot_bytes(agreement->ballot->dead_count));
}

static void record_deaths(struct comm *comm, const struct ballot *ballot)
{
    for (int i = 0; i < ballot->dead_count; i++)
        deaths_record(device_identity_of(member_process(comm, ballot->dead[i])), runtime_announces_all_deaths());
}

static void hear(struct sitting *sitting, const struct letter *letter)
{
    const struct heading *heading = heading_of(letter);
    const struct ballot *ballot = (const struct ballot *)(heading + 1);
    struct agreement *agreement = &sitting->agreement;

    if (!agreement->ballot || heading->say >= SAYS || heading->from < 0 || heading->from >= agreement->size ||
        !ballot_is_sound(ballot, letter->length - sizeof *heading, agreement->size))
        return;
    letter_in_hand = letter;
    agreement_hear(agreement, heading->from, (enum say)heading->say, ballot);
    letter_in_hand = NULL;
}

static void read_early_letters(struct sitting *sitting)
{
    list_for_each_safe(link, &early_letters) {
        struct letter *letter = (struct letter *)link;

        if (heading_of(letter)->lineage != sitting->council->lineage || heading_of(letter)->number != sitting->number)
            continue;
        list_remove(link);
        hear(sitting, letter);
        letter_free(letter);
    }
}

/* ---- Motions ---- */

static void begin_next(struct council *council)
{
    const struct motion *motion = (struct motion *)council->motions.next;
    struct comm *comm = council->comm;
    struct sitting *sitting = &council->sittings[council->begun % 2];
    struct ballot *ballot = memory_allocate(sizeof *ballot);
    int self = member_self(comm);

    *ballot = (struct ballot){{~0, ~0}, motion->held, motion->acknowledged, 0};
    ballot->flags[member_side(comm, self)] = motion->flag;
    deaths_review(comm);
    for (int i = 0; i < comm->plight->failed_count; i++) ballot = ballot_add_dead(ballot, comm->plight->failed[i]);
    agreement_clear(&sitting->agreement);
    *sitting = (struct sitting){{self, members_count(comm), TREE_FAN, ballot, .send = send_ballot},
                                council,
                                council->begun++,
                                comm->plight->failed_count};
    agreement_begin(&sitting->agreement);
    read_early_letters(sitting);
}

static void finish_first(struct council *council, int error)
{
    struct motion *motion = (struct motion *)list_pop(&council->motions);

    request_complete(motion->request, error);
    free(motion);
    if (list_is_empty(&council->motions)) move_to(&idle, council);
}

static void conclude_decided(struct council *council)
{
    while (!list_is_empty(&council->motions) && last_sitting(council)->agreement.has_decided) {
        struct motion *motion = (struct motion *)council->motions.next;
        const struct ballot *decision = last_sitting(council)->agreement.ballot;

        record_deaths(council->comm, decision);
        deaths_review(council->comm);
        finish_first(council, motion->conclude ? motion->conclude(motion, decision) : MPI_SUCCESS);
        if (!list_is_empty(&council->motions)) begin_next(council);
    }
}

uint32_t council_count_motions(struct comm *comm)
{
    return council_of(comm)->proposed;
}

struct request *council_propose(struct comm *comm, const struct request_class *class, struct motion *motion)
{
    struct council *council = council_of(comm);
    struct request *request = motion->request = request_new(class, comm);
    bool is_next = list_is_empty(&council->motions);

    motion->acknowledged = comm->plight->acknowledged;
    council->proposed++;
    list_append(&council->motions, &motion->link);
    if (is_next) {
        move_to(&busy, council);
        begin_next(council);
        conclude_decided(council);
    }
    if (request_is_pending(request)) runtime_start_ticks();
    return request;
}

void council_adjourn(struct comm *comm)
{
    struct council *council = council_of(comm);

    if (!list_is_empty(&council->motions)) agreement_clear(&last_sitting(council)->agreement);
    while (!list_is_empty(&council->motions)) finish_first(council, MPI_SUCCESS);
}

/* ---- Events ---- */

bool council_read(struct letter *letter)
{
    const struct heading *heading = heading_of(letter);

    if (letter->length < sizeof *heading || device_is_dead(letter->process)) return false;

    struct council *council = find_council(heading->lineage);
    if (!council || (int32_t)(heading->number - council->begun) >= 0) {
        list_append(&early_letters, &letter->link);
        return true;
    }
    struct sitting *sitting = &council->sittings[heading->number % 2];
    if (sitting->number == heading->number) hear(sitting, letter);
    conclude_decided(council);
    return false;
}

void council_review(struct comm *comm)
{
    struct council *council = comm->plight ? comm->plight->council : NULL;

    if (!council || list_is_empty(&council->motions)) return;
    for (struct sitting *sitting = last_sitting(council); sitting->deaths_mourned < comm->plight->failed_count;)
        agreement_mourn(&sitting->agreement, comm->plight->failed[sitting->deaths_mourned++]);
    conclude_decided(council);
}

/* A member that has left MPI will not answer either, though it is not dead. */
static void check_on_awaited(struct council *council)
{
    struct agreement *agreement = &last_sitting(council)->agreement;

    for (int i = 0; i < agreement->contact_count; i++) {
        int member = agreement->contacts[i].member, process = member_process(council->comm, member);

        if (!agreement_awaits(agreement, &agreement->contacts[i])) continue;
        if (device_lost(device_first_lane(), process))
            agreement_mourn(agreement, member);
        else
            lookout_check(process);
    }
    conclude_decided(council);
}

void councils_tick(void)
{
    list_for_each_safe(link, &busy) check_on_awaited(CONTAINER_OF(link, struct council, link));
}
