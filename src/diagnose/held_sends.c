#include "base/clock.h"
#include "base/settings.h"
#include "diagnose/check.h"

#define GRACE (5 * SECOND)

static bool is_released;
static int64_t expiry;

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
