/* What one thread has measured. Only that thread writes it, so measuring needs no lock. */
#pragma once

#include "diagnose/naming.h"
#include "diagnose/profile/map.h"

#include <stdatomic.h>

/* Class c has the sizes from 2^(c-1) up to below 2^c, and class 0 the empty messages. */
enum { SIZE_CLASSES = 64 };

struct volume {
    int64_t messages, bytes;
};

/* The calls of one procedure from one site. */
struct row {
    int64_t calls, bytes;
    int until_sample;  /* calls */
    bool reads_status; /* it counts what it receives as it returns */
    int last_process;
    struct volume *to_last_process;
    _Atomic int64_t bytes_after_return; /* which any thread may match */

    int64_t time, waited;
    struct map waits; /* the time, by the rank in the job plus 1 */

    struct {
        int stride;
        int64_t calls, time, end; /* as they were after the last */
    } sample;

    struct row *next;
    int procedure;
    const char *name;
    const void *site;          /* or NULL */
    char comm[COMM_NAME_SIZE]; /* the first that it was seen to use */
};

enum { NO_PROCESS = -1 };

struct sheet {
    struct map rows; /* by site_key */

    /* The call that the thread is in, without those that its callbacks make */
    int depth;
    bool is_timed;
    struct row *row, *collective_row;
    int64_t sample_start, first_idle, last_idle; /* 0 until they happen */
    struct lateness {
        int process;
        enum { LATE_NOBODY, LATE_KNOWN, LATE_UNTIL_MATCH, LATE_UNTIL_ARRIVAL } kind;
    } late;
    int64_t unbooked; /* time for which it has waited for `late` */

    struct volume message_sizes[SIZE_CLASSES], collective_sizes[SIZE_CLASSES];
    struct map links;  /* a struct volume, by the rank in the job plus 1 */
    struct map frames; /* see sheet.c */
    struct row *_Atomic first_row;
    struct sheet *next;
    atomic_bool is_taken;
};

/* NULL until the thread has made a call. A thread that ends leaves its sheet to the next. */
extern _Thread_local struct sheet *own_sheet;
extern struct sheet *_Atomic first_sheet;

#define for_each_sheet(sheet) for (struct sheet *sheet = first_sheet; sheet; sheet = sheet->next)
#define for_each_row(row, sheet) for (struct row *row = (sheet)->first_row; row; row = row->next)

/* Above them a return address may carry a signature. */
enum { ADDRESS_BITS = 48 };

static ALWAYS_INLINE uint64_t site_key(uintptr_t return_address, int procedure)
{
    return return_address << (64 - ADDRESS_BITS) | (uint64_t)procedure;
}

/* The row of a call, given the return address of a function of the library's and the top of that function's frame. */
struct row *sheet_find_row(int procedure, const char *name, const void *return_address, const void *frame);

static inline void row_note_comm(struct row *row, const struct comm *comm)
{
    if (!*row->comm && comm) name_comm(comm, row->comm);
}
