/* The proof takes rounds. Rank 0's question goes down the tree, and answers come up, but a rank answers only once it
 * has been in one wait for WEFT_DEADLOCK_TIMEOUT. So while any rank computes, nothing is sent at all.
 *
 * If every rank gives two answers running from the same wait, with no packet sent or received in between, there was a
 * moment when all were blocked. If as many packets were received as sent, none was in flight then. And since each has
 * looked at its condition again after the second question, no store to shared memory is still to be noticed.
 *
 * A rank that polls, or has threads outside MPI, can prove nothing. It answers once it has long been still, and says
 * so. The same rounds then lead to a warning. */
#include "diagnose/hangs/deadlock.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/settings.h"
#include "base/tree.h"
#include "diagnose/checks/check.h"
#include "diagnose/hangs/report.h"
#include "diagnose/hangs/stillness.h"
#include "diagnose/hangs/survey.h"
#include "diagnose/notice.h"
#include "diagnose/rescue.h"
#include "diagnose/threads.h"
#include "runtime/runtime.h"

#define SHORTEST_PAUSE (10 * MILLISECOND)
#define RETRY_PAUSE (50 * MILLISECOND)
#define TIME_TO_SIGN (100 * MILLISECOND) /* in which every blocked thread takes two turns */

/* The choices of WEFT_DEADLOCK. */
enum { DEADLOCK_ABORT, DEADLOCK_WARN, DEADLOCK_OFF };

struct question {
    uint32_t round, releases_sends, has_warned;
};

/* For a rank and all below it. */
struct answer {
    uint32_t round;
    uint32_t in_flight;                             /* packets sent, less those received */
    uint32_t changed, closing, holding, only_still; /* counts of ranks */
};

static struct {
    struct answer sum;
    int children_heard;
    int signers, earlier_signers; /* threads that have been blocked for long enough, in this round and the last */
    bool is_answered, has_new_signer;
    struct traffic earlier_traffic;
    uint32_t earlier_spell; /* of stillness, or 0 if the last answer was part of a proof */
    int64_t first_attempt, next_attempt;
    bool has_warned;
    char *warning; /* on rank 0: it is printed if nothing has changed by the end of `warning_round` */
    uint32_t warning_round;
    bool is_reported; /* on rank 0: nothing has changed since the last report */
} watch;

static void begin_round(const struct question *question)
{
    watch.sum = (struct answer){.round = question->round};
    watch.earlier_signers = watch.signers;
    watch.children_heard = watch.signers = 0;
    watch.is_answered = watch.has_new_signer = false;
    watch.first_attempt = watch.next_attempt = 0;
    watch.has_warned |= question->has_warned;
    notice_send_to_children(NOTICE_QUESTION,
                            &(struct question){question->round, question->releases_sends, watch.has_warned});
    if (question->releases_sends) held_sends_release();
}

static void take_question(int parent, const void *question)
{
    begin_round(question);
}

static void take_answer(int child, const void *content)
{
    const struct answer *answer = content;

    if (answer->round != watch.sum.round) return;
    watch.children_heard++;
    watch.sum.in_flight += answer->in_flight;
    watch.sum.changed += answer->changed;
    watch.sum.closing += answer->closing;
    watch.sum.holding += answer->holding;
    watch.sum.only_still += answer->only_still;
}

/* ---- Rank 0's verdict ---- */

static char *describe(struct stance *stances, int count, const char *heading, const char *cure)
{
    char *report;
    FILE *text = open_memstream(&report, &(size_t){0});

    if (!text) return memory_format("%s", heading);
    fputs(heading, text);
    report_print(text, stances, count, job.size, true);
    fputs(cure, text);
    fclose(text);
    return report;
}

static void report_deadlock(struct stance *stances, int count)
{
    bool aborts = settings.deadlock == DEADLOCK_ABORT;
    char *report = describe(stances, count, "deadlock: every rank is blocked, and no message is in flight",
                            aborts ? "\nWEFT_DEADLOCK=warn keeps such a job alive, for a debugger." : "");

    if (aborts) {
        rescue_now();
        runtime_abort(EXIT_FAILURE, report);
    }
    log_message("%s", report);
    free(report);
}

/* If the job is still stuck once its sends are let go, later rounds will prove that. */
static void report_buffering(struct stance *stances, int count)
{
    held_sends_blame(stances, count, describe(stances, count, "", ""));
    begin_round(&(struct question){watch.sum.round + 1, .releases_sends = true});
}

/* A job that has moved during the survey would be shown as it never was. */
static void prepare_warning(struct stance *stances, int count)
{
    char heading[128];

    watch.is_reported &= count > 0;
    if (!watch.is_reported) return;
    snprintf(heading, sizeof heading,
             "warning: the job seems to hang: every rank waits or polls, and nothing has moved for %g s",
             (double)stillness_patience() / SECOND);
    free(watch.warning);
    watch.warning =
        describe(stances, count, heading,
                 "\nA rank that polls or has an idle thread may yet send, so the job goes on, and this is said "
                 "only once.\nWEFT_DEADLOCK_TIMEOUT sets the wait.");
    watch.warning_round = watch.sum.round + 1;
    watch.next_attempt = 0;
}

static void settle_warning(bool is_true)
{
    if (is_true) log_message("%s", watch.warning);
    watch.has_warned |= is_true;
    free(watch.warning);
    watch.warning = NULL;
}

static void judge(int64_t now)
{
    const struct answer *all = &watch.sum;
    bool is_finished = all->closing == (uint32_t)job.size;

    watch.next_attempt = is_finished ? INT64_MAX : now + MAX(settings.deadlock_timeout / 8, SHORTEST_PAUSE);
    if (all->changed) watch.is_reported = false;
    if (watch.warning && (all->changed || all->round == watch.warning_round)) settle_warning(!all->changed);
    if (is_finished || all->changed || all->in_flight || watch.is_reported) return;
    if (all->only_still) {
        watch.is_reported = !all->holding && !watch.has_warned;
        if (watch.is_reported) survey_still_job(prepare_warning);
    } else if (all->holding) {
        watch.next_attempt = INT64_MAX;
        survey_stuck_job(report_buffering);
    } else if (settings.deadlock != DEADLOCK_OFF) {
        watch.is_reported = true;
        survey_stuck_job(report_deadlock);
    }
}

/* ---- One rank's answer ---- */

static void note_strangers(const struct request *request, void *found)
{
    *(bool *)found |= comm_has_strangers(request->partner.comm);
}

static void note_strangers_in(struct comm *comm, void *found)
{
    *(bool *)found |= comm_has_strangers(comm);
}

static bool is_connected(void)
{
    bool found = false;

    inspect_unmatched(note_strangers, &found);
    comms_visit(note_strangers_in, &found);
    return found;
}

static void answer(const struct waiter *waiter, uint32_t spell, int64_t now)
{
    struct traffic traffic = notices_other_traffic(), earlier = watch.earlier_traffic;

    watch.next_attempt = now + RETRY_PAUSE;
    if (!watch.first_attempt) watch.first_attempt = now;
    if (traffic.is_moving || (traffic.knows_strangers && is_connected())) return;
    if (!waiter->polls && watch.signers >= threads_of_program())
        spell = 0;
    else if (!spell || (!waiter->polls && now - watch.first_attempt < TIME_TO_SIGN))
        return;
    if (job.rank && !device_has_opened(tree_parent(job.rank))) return;

    watch.is_answered = true;
    watch.earlier_traffic = traffic;
    watch.sum.in_flight += traffic.sent - traffic.received;
    watch.sum.changed += spell != watch.earlier_spell ||
                         (!spell && (watch.has_new_signer || watch.signers != watch.earlier_signers)) ||
                         traffic.sent != earlier.sent || traffic.received != earlier.received ||
                         traffic.remote_accesses != earlier.remote_accesses;
    watch.earlier_spell = spell;
    watch.sum.only_still += spell != 0;
    watch.sum.closing += traffic.is_closing;
    watch.sum.holding += held_sends_exist();
    if (job.rank)
        notice_send(tree_parent(job.rank), NOTICE_ANSWER, &watch.sum);
    else
        judge(now);
}

/* Says whether the waiter has signed this round. Its caller has looked at its condition between any two turns. */
static bool sign(struct waiter *waiter)
{
    uint32_t round = watch.sum.round;

    if (waiter->watch.round_signed == round) return true;
    if (waiter->watch.round_seen != round || !waiter_needs_only_ranks(waiter)) {
        waiter->watch.round_seen = round;
        return false;
    }
    watch.has_new_signer |= !waiter->watch.round_signed || waiter->watch.round_signed != round - 1;
    waiter->watch.round_signed = round;
    watch.signers++;
    watch.next_attempt = 0;
    return true;
}

void deadlock_watch(struct waiter *waiter, int64_t now)
{
    if (settings.deadlock == DEADLOCK_OFF && !settings.check) return;
    if (!waiter->watch.since) waiter->watch.since = waiter->idle_since;

    uint32_t spell = 0;
    if ((waiter->polls || threads_share_library) && !watch.has_warned && settings.deadlock != DEADLOCK_OFF) {
        stillness_watch(waiter, now);
        spell = stillness_spell();
    }
    if (waiter->polls ? !spell : now - waiter->watch.since < settings.deadlock_timeout) return;

    if (watch.is_answered) {
        if (job.rank == 0 && now >= watch.next_attempt) begin_round(&(struct question){.round = watch.sum.round + 1});
    } else if (watch.children_heard == tree_children(job.rank, job.size) && (waiter->polls || sign(waiter)) &&
               now >= watch.next_attempt) {
        answer(waiter, spell, now);
    }
}

void deadlock_open(void)
{
    stillness_open();
    free(watch.warning);
    memset(&watch, 0, sizeof watch);
    watch.sum.round = 1; /* whose question goes without saying */
    notice_expect(NOTICE_QUESTION, sizeof(struct question), take_question);
    notice_expect(NOTICE_ANSWER, sizeof(struct answer), take_answer);
}
