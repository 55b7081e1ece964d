#include "diagnose/profile/meter.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "diagnose/profile/waiting.h"
#include "runtime/runtime.h"

/* A site's samples are about this far apart, unless its calls are too long for a sample to matter. */
#define SAMPLE_INTERVAL (50 * MICROSECOND)
#define LONG_CALL (4 * MICROSECOND)
enum { LONGEST_STRIDE = 256, CALIBRATIONS = 16 };

static int64_t cost_of_clock = INT64_MAX;

void meter_calibrate(void)
{
    for (int i = 0; i < CALIBRATIONS; i++) {
        int64_t before = clock_now(), cost = clock_now() - before;
        cost_of_clock = MIN(cost_of_clock, cost);
    }
}

NOINLINE void meter_start_sample(struct sheet *sheet)
{
    sheet->is_timed = true;
    sheet->sample_start = clock_now();
}

/* The gaps are random, so that they do not fall into step with the program's loops. */
static void plan_next_sample(struct row *row, int64_t length, int64_t now)
{
    int64_t interval = now - row->sample.end;
    int stride = row->sample.stride;

    if (length > LONG_CALL)
        stride = 1;
    else if (interval < SAMPLE_INTERVAL)
        stride = MIN(2 * stride, LONGEST_STRIDE);
    else if (interval > 4 * SAMPLE_INTERVAL)
        stride = MAX(stride / 2, 1);
    row->until_sample = 1 + (int)(hash_add(now, 0) % (2 * stride - 1));
    row->sample.stride = stride;
}

/* It also stands for the calls since the last, but those cannot have taken more time than has passed. */
static void book_sample(struct row *row, int64_t start, int64_t length)
{
    int64_t skipped = row->calls - row->sample.calls - 1;
    int64_t room = start - row->sample.end - (row->time - row->sample.time);

    row->time += length + MAX(MIN(skipped * length, room), 0);
}

NOINLINE void meter_stop(struct sheet *sheet)
{
    struct row *row = sheet->row;
    int64_t now = clock_now(), busy_until = sheet->first_idle ? sheet->first_idle : now;
    int64_t length = MAX(busy_until - sheet->sample_start - cost_of_clock, 0);

    if (sheet->sample_start) book_sample(row, sheet->sample_start, length);
    row->time += now - busy_until;
    if (sheet->sample_start) {
        plan_next_sample(row, length, now);
        row->sample.calls = row->calls;
        row->sample.time = row->time;
        row->sample.end = now;
    }
    waiting_end(sheet);
    sheet->is_timed = false;
    sheet->sample_start = sheet->first_idle = 0;
}

/* All processes of other jobs share one link. */
void meter_turn_to(struct row *row, const struct comm *comm, int process)
{
    struct mapping *link = map_enter(&own_sheet->links, MIN(process, job.size) + 1);

    if (!link->pointer) link->pointer = NEW(struct volume);
    row->last_process = process;
    row->to_last_process = link->pointer;
    row_note_comm(row, comm);
}
