#include "diagnose/profile.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/settings.h"
#include "diagnose/profile/account.h"
#include "diagnose/profile/meter.h"
#include "diagnose/profile/waiting.h"
#include "diagnose/volume.h"
#include "runtime/runtime.h"

#include <locale.h>
#include <string.h>

static int64_t start, end;

bool profile_start(void)
{
    if (!settings.profile) return false;
    if (start) return true;
    meter_calibrate();
    device_observe_idleness(waiting_see_idleness);
    start = clock_now();
    return true;
}

void profile_stop(void)
{
    if (!start || end) return;
    device_observe_idleness(NULL);
    for_each_sheet(sheet)
        if (sheet->is_timed) meter_stop(sheet);
    end = clock_now();
}

/* ---- Events ---- */

void profile_see_receive(struct request *receive, bool is_programs)
{
    const struct sheet *sheet = own_sheet;

    receive->row = is_programs && sheet && sheet->depth && !sheet->row->reads_status ? sheet->row : NULL;
}

void profile_see_arrival(const struct incoming *message)
{
    waiting_see_arrival(message);
}

void profile_see_match(const struct request *receive, const struct incoming *message)
{
    if (receive->row)
        atomic_fetch_add_explicit(&receive->row->bytes_after_return, message->bytes, memory_order_relaxed);
    waiting_see_match(message);
}

void profile_see_collective(const struct collective *collective)
{
    struct sheet *sheet = own_sheet;

    if (!sheet || !sheet->collective_row) return;

    struct row *row = sheet->collective_row;
    sheet->collective_row = NULL;
    if (row != sheet->row || collective->form == FORM_PERSISTENT) return;

    int64_t bytes = volume_of(collective);
    row->bytes += bytes;
    volumes_add(sheet->collective_sizes, bytes);
    row_note_comm(row, collective->comm);
}

/* ---- The end ---- */

static void write_page(const struct account *account)
{
    /* A spawned job inherits the setting, and must leave its parent's file alone. */
    bool has_own_name = job.spawned && strcmp(settings.profile_page, "/dev/null") != 0;
    char *path = memory_format(has_own_name ? "%s.%08x.html" : "%s", settings.profile_page, job.id);
    FILE *page = fopen(path, "we");

    if (page) account_write_page(account, page);

    bool has_failed = !page || ferror(page);
    if ((page && fclose(page)) || has_failed)
        log_message("cannot write the profile's page to %s: %m\nName another file in WEFT_PROFILE_PAGE.", path);
    else if (strcmp(path, "/dev/null") != 0)
        log_message("the profile is in %s, with pictures", path);
    free(path);
}

/* The program may have chosen a locale with a decimal comma. */
static void publish(const struct summary *summary, const struct trails *trails, bool ends_early)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), programs = uselocale(plain);
    struct account account;

    account_make(&account, summary, trails, ends_early);
    account_print(&account);
    write_page(&account);
    account_free(&account);
    uselocale(programs);
    freelocale(plain);
}

static size_t merge(void *own, const void *other, size_t length)
{
    summary_merge(own, other, length);
    return summary_length(own);
}

void profile_close(const struct courier *courier, bool ends_early)
{
    if (!settings.profile) return;
    profile_stop();

    struct summary *summary = summary_of_sheets(first_sheet, job.rank, job.size, end - start);
    int64_t own_outside = summary->outside.sum;
    struct trails trails;

    courier_merge(courier, summary, summary_length(summary), sizeof *summary, merge);
    latecomers_find(courier, summary, own_outside, &trails);
    if (!job.rank) publish(summary, &trails, ends_early);
    free(summary);
}
