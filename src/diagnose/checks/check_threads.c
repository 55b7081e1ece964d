/* Calls from a thread that the level of MPI_Init_thread forbids. Below MPI_THREAD_MULTIPLE no lock protects this. */
#include "comm/session.h"
#include "diagnose/checks/check.h"
#include "diagnose/checks/finding.h"
#include "diagnose/site.h"

#include <stdatomic.h>

static atomic_int level = MPI_THREAD_MULTIPLE; /* of the world, which binds while there is no other session */
static _Thread_local bool is_main;
static const char *_Atomic call_inside; /* the name of the call that some thread is in */

static bool is_always_safe(const char *call)
{
    return !strcmp(call, "MPI_Query_thread") || !strcmp(call, "MPI_Is_thread_main");
}

void thread_level_check_entry(struct call *call)
{
    int granted = level;
    const char *other = NULL;

    if (granted == MPI_THREAD_MULTIPLE || call->outer || is_always_safe(call->name)) return;
    if (granted == MPI_THREAD_SERIALIZED) {
        call->checks.holds_turn = atomic_compare_exchange_strong(&call_inside, &other, call->name);
        if (call->checks.holds_turn) return;
    } else if (is_main) {
        return;
    }

    const void *site = site_of_caller();
    if (sessions_open() != 1 || !finding_is_new(FINDING_THREAD, (uintptr_t)site)) return;
    if (other)
        finding_report("two threads are in MPI at once, which MPI_THREAD_SERIALIZED forbids\n"
                       "%s is called while another thread is in %s\n"
                       "Ask MPI_Init_thread for MPI_THREAD_MULTIPLE, or make the threads take turns.",
                       finding_place(call->name, site), other);
    else
        finding_report("a thread other than the main one calls MPI, which %s forbids\nIt calls %s\n"
                       "Ask MPI_Init_thread for MPI_THREAD_SERIALIZED, or for MPI_THREAD_MULTIPLE if calls overlap.",
                       thread_level_name(granted), finding_place(call->name, site));
}

void thread_level_check_exit(const struct call *call)
{
    static bool has_main;

    if (call->checks.holds_turn) call_inside = NULL;
    if (!has_main && world_session && (!strcmp(call->name, "MPI_Init") || !strcmp(call->name, "MPI_Init_thread")))
        has_main = is_main = true;
    level = has_main && world_session ? world_session->thread_level : MPI_THREAD_MULTIPLE;
}
