/* The trials of messages: whether they pass, and how fast. */
#include "base/clock.h"
#include "base/memory.h"
#include "tools/check/trial.h"

#include <string.h>

enum {
    LONG_WORDS = (128 << 10) / sizeof(uint64_t), /* a rendezvous on every transport */
    LONGEST_WORDS = (4 << 20) / sizeof(uint64_t),
    MOST_PINGS = 1000,
};

/* ---- Whether they pass ---- */

struct meeting {
    struct transfer sends[2], receives[2];
    uint64_t seed_expected;
    uint64_t out[LONG_WORDS], short_in, long_in[LONG_WORDS];
};

static uint64_t seed_of(int sender, int receiver)
{
    return (uint64_t)sender << 32 | (uint32_t)receiver;
}

static void begin(struct trial *trial, struct meeting *meeting, int to, int from)
{
    trial_fill(meeting->out, LONG_WORDS, seed_of(trial->rank, to));
    meeting->seed_expected = seed_of(from, trial->rank);
    meeting->receives[0] = trial_receive(trial, &meeting->short_in, sizeof meeting->short_in, from, TAG_SHORT);
    meeting->receives[1] = trial_receive(trial, meeting->long_in, sizeof meeting->long_in, from, TAG_LONG);
    meeting->sends[0] = trial_send(trial, meeting->out, sizeof *meeting->out, to, TAG_SHORT);
    meeting->sends[1] = trial_send(trial, meeting->out, sizeof meeting->out, to, TAG_LONG);
}

static void finish(struct trial *trial, struct meeting *meeting)
{
    int from = meeting->receives->peer;

    if (trial_expect(trial, &meeting->sends[0], false)) trial_expect(trial, &meeting->sends[1], false);
    if (trial_expect(trial, &meeting->receives[0], false) && trial_expect(trial, &meeting->receives[1], false) &&
        trial_verify(trial, &meeting->short_in, 1, meeting->seed_expected, from, "a message"))
        trial_verify(trial, meeting->long_in, LONG_WORDS, meeting->seed_expected, from, "a message");
}

/* All begin at once, so that a peer that never answers holds up no other. */
void try_messages(struct trial *trial)
{
    const struct roster *roster = &trial->roster;
    int node = trial->node, node_size = roster_size_of(roster, node), count = 1;
    struct meeting *meetings = NEW_ARRAY(struct meeting, roster->meetings / node_size + 2);

    trial_activity = "exchanging messages";
    begin(trial, meetings, roster_rank_at(roster, node, trial->place + 1),
          roster_rank_at(roster, node, trial->place - 1));
    for (int turn = trial->place; turn < roster->meetings; turn += node_size) {
        int distance = roster_distance(roster, turn);
        begin(trial, &meetings[count++], roster_rank_at(roster, node + distance, turn),
              roster_rank_at(roster, node - distance, turn));
    }
    for (int i = 0; i < count; i++) finish(trial, &meetings[i]);
    if (!trial->findings.fault_count) free(meetings);
}

/* ---- How fast ---- */

static uint64_t out[LONGEST_WORDS], in[LONGEST_WORDS];

/* Half of the time in which the peer echoes a message, in seconds, or 0 after a fault. */
static double time_echo(struct trial *trial, int peer, size_t words)
{
    static uint64_t seed;

    trial_fill(out, words, ++seed);

    struct transfer receive = trial_receive(trial, in, words * sizeof *in, peer, TAG_ECHO);
    int64_t start = clock_now();
    struct transfer send = trial_send(trial, out, words * sizeof *out, peer, TAG_ECHO);
    if (!trial_expect(trial, &send, true) || !trial_expect(trial, &receive, true)) return 0;

    double seconds = (double)(clock_now() - start) / 2 / SECOND;
    return trial_verify(trial, in, words, seed, peer, "an echo") ? seconds : 0;
}

/* Messages grow only while there is time, so that a very slow link gets a figure too. */
static struct speed lead(struct trial *trial, int peer)
{
    int64_t share = trial->patience / 100;
    struct speed speed = {time_echo(trial, peer, 1), 0};
    double seconds = speed.latency;
    int64_t end = clock_now() + share;

    for (int i = 0; i < MOST_PINGS && seconds && clock_now() < end; i++) {
        seconds = time_echo(trial, peer, 1);
        speed.latency = MIN(speed.latency, seconds);
    }
    end = clock_now() + 2 * share;
    for (size_t words = LONG_WORDS / 8, longest = 0; seconds && longest < 8; words = MIN(2 * words, LONGEST_WORDS)) {
        seconds = time_echo(trial, peer, words);
        if (seconds) speed.bandwidth = MAX(speed.bandwidth, (double)(words * sizeof *out) / seconds);
        if (clock_now() > end) break;
        longest += words == LONGEST_WORDS;
    }
    if (!seconds) return (struct speed){0};

    struct transfer send = trial_send(trial, memcpy(out, &speed, sizeof speed), sizeof speed, peer, TAG_FIGURES);
    trial_expect(trial, &send, false);
    return speed;
}

static struct speed echo(struct trial *trial, int peer)
{
    struct speed speed = {0};

    for (int bytes;;) {
        struct transfer receive = trial_receive(trial, in, sizeof in, peer, MPI_ANY_TAG);
        if (!trial_expect(trial, &receive, true)) return speed;
        if (receive.status.MPI_TAG == TAG_FIGURES) memcpy(&speed, in, sizeof speed);
        if (receive.status.MPI_TAG != TAG_ECHO) return speed;
        MPI_Get_count(&receive.status, MPI_BYTE, &bytes);

        struct transfer send = trial_send(trial, in, bytes, peer, TAG_ECHO);
        if (!trial_expect(trial, &send, true)) return speed;
    }
}

/* The higher rank echoes. No findings are sent to it by the lower, so its receive of any tag cannot take them. */
static void race(struct trial *trial, int peer, struct speed *best)
{
    if (trial->findings.fault_count) return; /* the buffers may still be in use */

    struct speed speed = trial->rank > peer ? echo(trial, peer) : lead(trial, peer);
    if (!speed.latency) return;
    best->latency = best->latency ? MIN(best->latency, speed.latency) : speed.latency;
    best->bandwidth = MAX(best->bandwidth, speed.bandwidth);
}

void try_speed(struct trial *trial)
{
    const struct roster *roster = &trial->roster;

    trial_activity = "timing messages";
    if (trial->place < 2 && roster_size_of(roster, trial->node) > 1)
        race(trial, roster_rank_at(roster, trial->node, !trial->place), &trial->findings.within);
    for (int round = 0; trial->place == 0 && round < roster_rounds(roster); round++) {
        int partner = roster_partner(roster, trial->node, round);
        if (partner >= 0) race(trial, roster_rank_at(roster, partner, 0), &trial->findings.between);
    }
}
