#include "base/clock.h"
#include "base/memory.h"
#include "base/settings.h"
#include "diagnose/checks/check.h"
#include "diagnose/checks/finding.h"
#include "diagnose/hangs/stance.h"
#include "runtime/runtime.h"

#define GRACE (5 * SECOND)

static bool is_released;
static int64_t expiry;
static char *suspicion; /* on rank 0: the picture of a job that held sends may have stopped */

/* A buffered send reaches the engine as bytes of the library's own, and must not be held. */
bool held_sends_admit(const struct request *send)
{
    const struct call *call = call_in_view();

    if (is_released || !call) return false;
    if (send->data.type == datatype_predefined(MPI_BYTE) &&
        (!call->sent.type || call->sent.address != send->data.address))
        return false;
    expiry = call->start + 2 * settings.deadlock_timeout + GRACE;
    return true;
}

static void note_held(const struct request *request, void *found)
{
    *(bool *)found |= inspect_is_held(request);
}

bool held_sends_exist(void)
{
    bool found = false;

    inspect_unmatched(note_held, &found);
    return found;
}

bool held_sends_are_released(void)
{
    return is_released;
}

void held_sends_release(void)
{
    is_released = true;
    inspect_release_held_sends();
}

/* No deadlock can be proved of a program that polls, or has a thread outside MPI. The check must not hang it. */
void held_sends_expire(int64_t now)
{
    if (!expiry || now < expiry) return;
    expiry = 0;
    if (held_sends_exist()) held_sends_release();
}

/* ---- Blame ---- */

/* The rank to which a held send goes that this stance waits for, or a negative number. */
static int held_for(const struct stance *stance)
{
    for (int i = 0; i < MIN(stance->awaited_count, AWAITED_SHOWN); i++)
        if (stance->awaited[i].is_held) return stance->awaited[i].rank;
    return -1;
}

static void report(void)
{
    finding_report("the program relies on sends being buffered, and is stuck without that%s\n"
                   "Post the receives first, or use MPI_Sendrecv.",
                   suspicion);
}

/* Ranks that only send to one another are stuck for want of buffering. But a rank that does anything else may never
 * take its message, as when the tags differ, so then the end of the job must show whether buffering was all that it
 * lacked. */
void held_sends_blame(const struct stance *stances, int count, char *picture)
{
    bool *is_held = NEW_ARRAY(bool, job.size), is_certain = true, is_any_held = false;

    for (int i = 0; i < count; i++) is_held[stances[i].rank] |= held_for(&stances[i]) >= 0;
    for (int i = 0; i < count; i++) {
        int receiver = held_for(&stances[i]);
        is_any_held |= receiver >= 0;
        is_certain &= receiver < 0 || is_held[receiver];
    }
    free(is_held);
    free(suspicion);
    suspicion = picture;
    if (!is_any_held || is_certain) held_sends_close(is_any_held);
}

void held_sends_close(bool were_all_received)
{
    if (suspicion && were_all_received) report();
    free(suspicion);
    suspicion = NULL;
}
