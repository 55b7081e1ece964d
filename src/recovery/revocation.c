#include "recovery/revocation.h"

#include "base/clock.h"
#include "base/error.h"
#include "recovery/lookout.h"
#include "recovery/plight.h"
#include "recovery/recovery.h"
#include "runtime/runtime.h"

#define CLOSING_PATIENCE SECOND

struct word {
    uint64_t lineage;
    uint32_t context;
    enum news { NEWS_REVOKED, NEWS_REVOKED_ANSWER_ME, NEWS_TAKEN, NEWS_NO_SUCH_COMM } news;
};

/* The lineages of the latest that named no communicator here. It may be about to be made. */
enum { UNKNOWN_KEPT = 256 };
static uint64_t unknown[UNKNOWN_KEPT], unknown_count;

static struct list unanswered = LIST_INITIALIZER(unanswered);

static void say(int process, struct word word, enum news news)
{
    word.news = news;
    post_send(process, SUBJECT_REVOCATION, &word, sizeof word, NULL, 0);
}

static void tell_member(const struct comm *comm, int member, enum news news)
{
    say(member_process(comm, member), (struct word){.lineage = comm->lineage, .context = comm->context}, news);
}

/* It may free the communicator. */
static void stop_waiting(struct plight *plight)
{
    struct comm *comm = plight->unanswered;

    if (!comm) return;
    list_remove(&plight->link);
    plight->unanswered = NULL;
    object_release(comm);
}

/* Says whether any member is left to hand it to. */
static bool hand_on(struct comm *comm, int after)
{
    struct plight *plight = comm->plight;

    plight->heir = member_after(comm, after);
    if (plight->heir == NO_MEMBER) return false;
    tell_member(comm, plight->heir, NEWS_REVOKED_ANSWER_ME);
    if (!plight->unanswered) list_append(&unanswered, &plight->link);
    if (!plight->unanswered) plight->unanswered = object_retain(comm);
    runtime_start_ticks();
    return true;
}

bool comm_is_revoked(const struct comm *comm)
{
    return comm->plight && comm->plight->is_revoked;
}

void comm_revoke(struct comm *comm)
{
    int neighbours[MOST_NEIGHBOURS];

    if (comm_is_revoked(comm)) return;
    plight_of(comm)->is_revoked = true;
    hand_on(comm, member_self(comm));
    for (int i = 1, count = members_ahead(comm, neighbours); i < count; i++)
        tell_member(comm, neighbours[i], NEWS_REVOKED);
    plight_cut(comm, (1 << CHANNELS) - 1,
               error_new(MPIX_ERR_REVOKED, "the communicator has been revoked\n"
                                           "MPIX_Comm_shrink makes a new one of its living processes."));
}

static bool came_early(uint64_t lineage)
{
    for (size_t i = 0; i < MIN(unknown_count, UNKNOWN_KEPT); i++)
        if (unknown[i] == lineage) return true;
    return false;
}

static void take_answer(struct comm *comm, int process, enum news news)
{
    struct plight *plight = comm->plight;

    if (!comm_is_revoked(comm) || plight->heir == NO_MEMBER || member_process(comm, plight->heir) != process) return;
    if (news == NEWS_TAKEN || !hand_on(comm, plight->heir)) stop_waiting(plight);
}

bool revocation_read(struct letter *letter)
{
    const struct word *word = (const struct word *)letter->words;

    if (letter->length != sizeof *word) return false;

    struct comm *comm = comm_of_context(word->context);
    if (comm && comm->lineage != word->lineage) comm = NULL;
    if (word->news >= NEWS_TAKEN) {
        if (comm) take_answer(comm, letter->process, word->news);
        return false;
    }
    if (comm)
        comm_revoke(comm);
    else if (!came_early(word->lineage))
        unknown[unknown_count++ % UNKNOWN_KEPT] = word->lineage;
    if (word->news == NEWS_REVOKED_ANSWER_ME && device_can_address(letter->process))
        say(letter->process, *word, comm ? NEWS_TAKEN : NEWS_NO_SUCH_COMM);
    return false;
}

/* An heir that has answered may have died before its own letters left. */
void revocation_review(struct comm *comm)
{
    if (!comm_is_revoked(comm)) {
        if (came_early(comm->lineage)) comm_revoke(comm);
    } else if (comm->plight->heir != NO_MEMBER && device_is_dead(member_process(comm, comm->plight->heir))) {
        hand_on(comm, comm->plight->heir);
    }
}

void revocations_tick(void)
{
    list_for_each_safe(link, &unanswered) {
        struct plight *plight = CONTAINER_OF(link, struct plight, link);
        struct comm *comm = plight->unanswered;
        int process = plight->heir == NO_MEMBER ? -1 : member_process(comm, plight->heir);

        if (process >= 0 && !device_lost(device_first_lane(), process))
            lookout_check(process);
        else if (process < 0 || !hand_on(comm, plight->heir))
            stop_waiting(plight);
    }
}

void revocations_close(void)
{
    struct waiter waiter = {.purpose = "a revocation to be passed on"};

    if (list_is_empty(&unanswered)) return;
    for (int64_t start = clock_now(); !list_is_empty(&unanswered) && clock_now() - start < CLOSING_PATIENCE;)
        device_block(&waiter);
    while (!list_is_empty(&unanswered)) stop_waiting(CONTAINER_OF(unanswered.next, struct plight, link));
}
