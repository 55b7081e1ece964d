/* Leaving MPI without losing what another process still needs, and with no word from those that need nothing.
 *
 * A process that leaves tells each peer that it has exchanged messages with. Over a fabric it waits to be heard, since
 * a provider may drop what it holds when its process ends. While it has sends or receives that the program has given up
 * and that the peer may still match, it says that it lingers, until they are done or the peer leaves too. */
#include "base/clock.h"
#include "base/error.h"
#include "core/lane.h"
#include "runtime/runtime.h"
#include "shm/porter.h"

#define FIRST_REMINDER (100 * MILLISECOND)
#define LONGEST_REMINDER (10 * SECOND)
#define LAST_WORDS_PATIENCE SECOND

static enum farewell last_heard(const struct peer *peer)
{
    return peer->farewells.heard_at == peer_messages(peer) ? peer->farewells.heard : FAREWELL_NONE;
}

static enum farewell last_said(const struct peer *peer)
{
    return peer->farewells.said_at == peer_messages(peer) ? peer->farewells.said : FAREWELL_NONE;
}

static bool is_answered(const struct peer *peer)
{
    return last_said(peer) && peer->farewells.number_answered == peer->farewells.number;
}

static void say(struct peer *peer, enum farewell word, uint32_t number)
{
    peer_send(peer, (struct packet_head){PACKET_FAREWELL, number, .tag = word}, (struct payload){0}, NULL);
}

bool farewell_was_heard_from(const struct peer *peer)
{
    return last_heard(peer) == FAREWELL_LEAVING || peer->farewells.heard == FAREWELL_FOR_GOOD;
}

void farewell_hear(struct peer *peer, struct packet_head head)
{
    if (head.tag == FAREWELL_ANSWER) {
        peer->farewells.number_answered = head.context;
        return;
    }
    peer->farewells.heard = head.tag;
    peer->farewells.heard_at = peer_messages(peer);
    if (head.tag == FAREWELL_FOR_GOOD)
        peer_give_up(peer,
                     error_new(MPI_ERR_PROC_ABORTED,
                               "rank %u%s has finalised MPI\nMatch every send and receive before either end does.",
                               (uint32_t)peer->card.identity, is_stranger(peer->process) ? " of another job" : ""));
    else if (head.context && peer_can_be_addressed(peer))
        say(peer, FAREWELL_ANSWER, head.context);
}

/* When both linger and each has seen all of the other's offers, what is unmatched will stay so. */
static bool must_linger(struct peer *peer)
{
    if (!list_is_empty(&peer->backlog) && last_said(peer) == FAREWELL_LINGERING) return true;
    if (rendezvous_is_moving_data(peer)) return true;
    if (last_heard(peer) == FAREWELL_LINGERING && (is_answered(peer) || last_said(peer) == FAREWELL_LEAVING))
        return false;
    return !list_is_empty(&peer->transfers) || receives_are_abandoned(peer);
}

/* A ring outlives its writer, so the last word on a node needs no answer. Its number is 0. */
static void bid_farewell(struct peer *peer, enum farewell word)
{
    struct farewells *farewells = &peer->farewells;
    bool wants_answer = word == FAREWELL_LINGERING || (!peer_reach(peer) && !peer->near);

    farewells->said = word;
    farewells->said_at = peer_messages(peer);
    farewells->number += wants_answer;
    if (!wants_answer) farewells->number_answered = farewells->number;
    say(peer, word, wants_answer ? farewells->number : 0);
}

/* The peer may have ended without ever hearing of this process, or its answer may have ended with it. */
static void remind(struct peer *peer)
{
    if (peer->near && !porter_is_there(&peer->card.mailbox))
        peer_lose(peer, error_new(MPI_ERR_PROC_ABORTED, "its process has ended"));
    else if (!is_answered(peer) && last_said(peer) && list_is_empty(&peer->backlog))
        say(peer, last_said(peer), peer->farewells.number);
}

/* Takes a step, and says whether this process is done with the peer. A fence stands for the words of a node's ranks,
 * but nobody may wait there for a message to be matched. */
static bool take_leave_of(struct peer *peer, bool before_a_fence)
{
    if (peer->error || peer->process == job.rank || !peer_can_be_addressed(peer)) return true;
    if (last_heard(peer) == FAREWELL_LEAVING) return true;

    bool lingers = must_linger(peer), is_empty = !backlog_matters(peer);
    bool is_waited_for = last_heard(peer) == FAREWELL_LINGERING || last_said(peer) == FAREWELL_LINGERING;
    if (!lingers && !is_waited_for) {
        if (before_a_fence && (peer->near || peer->shm.in.ring.ring) && !is_stranger(peer->process))
            peer->farewells.settled_at = peer_messages(peer);
        if (peer->farewells.settled_at == peer_messages(peer)) return is_empty;
    }

    enum farewell word = lingers ? FAREWELL_LINGERING : FAREWELL_LEAVING;
    if (last_said(peer) != word) bid_farewell(peer, word);
    return is_answered(peer) && !backlog_matters(peer) && (!lingers || before_a_fence);
}

static bool is_sending(void)
{
    for_each_lane(lane)
    {
        if (lane->fabric && ofi_is_sending(lane->fabric)) return true;
        list_for_each(link, &lane->backlogged_peers)
            if (backlog_matters(CONTAINER_OF(link, struct peer, backlogged))) return true;
    }
    return false;
}

static void let_last_words_leave(void)
{
    struct waiter waiter = {.purpose = "its last words to leave"};

    for (int64_t start = clock_now(); is_sending() && clock_now() - start < LAST_WORDS_PATIENCE;) device_block(&waiter);
}

void farewells_say(bool before_a_fence)
{
    struct waiter waiter = {.purpose = "the other ranks to finalise"};
    int64_t pause = FIRST_REMINDER, last_reminder = clock_now();

    for (;; device_block(&waiter)) {
        bool is_done = true, reminds = clock_now() - last_reminder > pause;

        for_each_lane(lane)
        {
            for_each_peer(peer, lane)
            {
                if (take_leave_of(peer, before_a_fence)) continue;
                is_done = false;
                if (reminds) remind(peer);
            }
        }
        if (is_done) break;
        if (!reminds) continue;
        last_reminder = clock_now();
        pause = MIN(2 * pause, LONGEST_REMINDER);
    }
    if (!before_a_fence) let_last_words_leave();
}

void farewells_say_for_good(bool within_job)
{
    for_each_lane(lane)
    {
        for_each_peer(peer, lane)
        {
            bool is_concerned = is_stranger(peer->process) || (within_job && !farewell_was_heard_from(peer));
            bool has_spoken = peer->controls_received || peer->packet_limit || peer_messages(peer);

            if (!is_concerned || !has_spoken || peer->process == job.rank || !peer_can_be_addressed(peer)) continue;
            if (peer->farewells.said != FAREWELL_FOR_GOOD) say(peer, peer->farewells.said = FAREWELL_FOR_GOOD, 0);
        }
    }
    let_last_words_leave();
}

struct acquaintance {
    const struct comm *parting;
    int process;
    bool goes_on;
};

static void note_other_comm(struct comm *comm, void *context)
{
    struct acquaintance *acquaintance = context;

    acquaintance->goes_on |= comm != acquaintance->parting && comm != acquaintance->parting->within &&
                             group_rank_of(comm->remote, acquaintance->process) != MPI_UNDEFINED;
}

void device_part_from(const struct comm *comm)
{
    for_each_peer(peer, device.lanes)
    {
        struct acquaintance acquaintance = {comm, peer->process, false};

        if (!is_stranger(peer->process) || (group_rank_of(comm->remote, peer->process) == MPI_UNDEFINED &&
                                            group_rank_of(comm->local, peer->process) == MPI_UNDEFINED))
            continue;
        comms_visit(note_other_comm, &acquaintance);
        if (acquaintance.goes_on) continue;
        peer->farewells.settled_at = peer_messages(peer);
        peer_hang_up(peer);
    }
}
