#include "diagnose/profile/waiting.h"

#include "base/clock.h"
#include "coll/collective.h"
#include "runtime/runtime.h"

static struct lateness lateness_of(const struct comm *comm, int rank, int kind_for_any)
{
    if (rank == MPI_ANY_SOURCE) return (struct lateness){NO_PROCESS, kind_for_any};
    if (rank < 0) return (struct lateness){NO_PROCESS, LATE_NOBODY};
    return (struct lateness){group_process(comm->remote, rank), LATE_KNOWN};
}

/* The first partner that has not begun its end of a transfer. Data that is on its way is nobody's lateness. */
static struct lateness find_late(struct row *row, struct request *const *requests, int count)
{
    struct lateness late = {NO_PROCESS, LATE_NOBODY};

    for (int i = 0; i < count && !late.kind; i++) {
        const struct request *request = object_of(requests[i], OBJECT_REQUEST);
        struct request *const *parts = NULL;

        if (!request || !request_is_pending(request)) continue;
        if (inspect_awaits_partner(request)) {
            late = lateness_of(request->partner.comm, request->partner.rank, LATE_UNTIL_MATCH);
            if (count > 1 && inspect_is_receive(request)) late.kind = LATE_UNTIL_MATCH;
            row_note_comm(row, request->partner.comm);
        } else {
            int part_count =
                request->class->parts ? request->class->parts(request, &parts) : collective_awaited(request, &parts);
            late = find_late(row, parts, part_count);
        }
    }
    return late;
}

static struct lateness look_at(struct row *row, const struct waiter *waiter)
{
    if (!waiter->comm || waiter->request_count) return find_late(row, waiter->requests, waiter->request_count);
    row_note_comm(row, waiter->comm);
    return lateness_of(waiter->comm, waiter->rank, waiter->probe ? LATE_UNTIL_ARRIVAL : LATE_KNOWN);
}

void waiting_end(struct sheet *sheet)
{
    int process = sheet->late.process;

    if (sheet->unbooked) {
        sheet->row->waited += sheet->unbooked;
        if (process >= 0 && process < job.size) map_enter(&sheet->row->waits, process + 1)->number += sheet->unbooked;
    }
    sheet->unbooked = 0;
    sheet->late.kind = LATE_NOBODY;
}

void waiting_see_idleness(const struct waiter *waiter, bool is_first)
{
    struct sheet *sheet = own_sheet;

    if (!sheet || !sheet->depth) return;

    int64_t now = clock_now();
    if (!is_first && sheet->late.kind) sheet->unbooked += now - sheet->last_idle;
    if (!sheet->first_idle) sheet->first_idle = now;
    sheet->last_idle = now;
    sheet->is_timed = true;

    struct lateness late = look_at(sheet->row, waiter);
    if (late.kind == sheet->late.kind && late.process == sheet->late.process) return;
    waiting_end(sheet);
    sheet->late = late;
}

/* A nap may end in the very poll that brings the message, so the time since the last look is still to be added. */
static void end_with(int kind, const struct incoming *message)
{
    struct sheet *sheet = own_sheet;

    if (likely(!sheet || (int)sheet->late.kind != kind)) return;
    sheet->late.process = message->process;
    sheet->unbooked += clock_now() - sheet->last_idle;
    waiting_end(sheet);
}

void waiting_see_arrival(const struct incoming *message)
{
    end_with(LATE_UNTIL_ARRIVAL, message);
}

void waiting_see_match(const struct incoming *message)
{
    end_with(LATE_UNTIL_MATCH, message);
}
