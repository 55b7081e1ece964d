/* Measures calls on their fast paths. Calls and bytes are counted. The clock costs as much as a short send, so it is
 * read for a sample of the short calls that come in quick succession, and in any call once that is idle anyway. */
#pragma once

#include "core/status.h"
#include "diagnose/profile/sheet.h"

void meter_calibrate(void);

void meter_start_sample(struct sheet *sheet);

/* Books the time of the sheet's call up to now. */
void meter_stop(struct sheet *sheet);

/* For a function that is not inlined, and that the program has called directly or through other code of Weft's. */
#define METER_BEGIN(procedure, name) meter_begin(procedure, name, __builtin_return_address(0), __builtin_dwarf_cfa())

static ALWAYS_INLINE struct row *meter_begin(int procedure, const char *name, const void *return_address,
                                             const void *frame)
{
    uint64_t key = site_key((uintptr_t)return_address, procedure);
    const struct mapping *home = likely(own_sheet) ? map_home(&own_sheet->rows, key) : NULL;
    struct row *row =
        likely(home && home->key == key) ? home->pointer : sheet_find_row(procedure, name, return_address, frame);
    struct sheet *sheet = own_sheet;

    row->calls++;
    if (unlikely(sheet->depth++)) return row;
    sheet->row = row;
    if (unlikely(!--row->until_sample)) meter_start_sample(sheet);
    return row;
}

static ALWAYS_INLINE void meter_end(void)
{
    struct sheet *sheet = own_sheet;

    if (likely(!--sheet->depth) && unlikely(sheet->is_timed)) meter_stop(sheet);
}

/* ---- Data ---- */

static ALWAYS_INLINE void volumes_add(struct volume sizes[SIZE_CLASSES], int64_t bytes)
{
    struct volume *volume = &sizes[63 - __builtin_clzll((uint64_t)bytes << 1 | 1)];

    volume->messages++;
    volume->bytes += bytes;
}

void meter_turn_to(struct row *row, const struct comm *comm, int process);

/* A message, or a one-sided operation. */
static ALWAYS_INLINE void meter_message(struct row *row, const struct comm *comm, int rank, int64_t bytes)
{
    int process = group_process(comm->remote, rank);

    if (process != row->last_process) meter_turn_to(row, comm, process);
    row->bytes += bytes;
    row->to_last_process->messages++;
    row->to_last_process->bytes += bytes;
    volumes_add(own_sheet->message_sizes, bytes);
}

/* Around a blocking receive, which the engine's observer may not see. */
static ALWAYS_INLINE MPI_Status *meter_expect_status(struct row *row, MPI_Status *status, MPI_Status *spare)
{
    row->reads_status = true;
    return status ? status : spare;
}

static ALWAYS_INLINE void meter_read_status(struct row *row, const MPI_Status *status)
{
    row->bytes += status_bytes(status);
}

/* The next collective that starts is the program's own. */
static ALWAYS_INLINE void meter_expect_collective(struct row *row)
{
    own_sheet->collective_row = row;
}
