/* A call's site is mostly its return address. But a binding or a translation may lie in between, and unwinding takes
 * microseconds. So the stack is unwound once, to learn how far above each return address into Weft the next one lies.
 * Whatever is read there and is not known is unwound anew. */
#include "diagnose/profile/sheet.h"

#include "base/memory.h"
#include "diagnose/site.h"

#include <pthread.h>

enum { DEEPEST_FRAME = 16 };

_Thread_local struct sheet *own_sheet;
struct sheet *_Atomic first_sheet;

static pthread_key_t thread_end;

static void give_back(void *sheet)
{
    own_sheet = NULL;
    ((struct sheet *)sheet)->is_taken = false;
}

static void watch_threads(void)
{
    pthread_key_create(&thread_end, give_back);
}

static struct sheet *take_sheet(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct sheet *sheet = first_sheet;

    while (sheet && atomic_exchange(&sheet->is_taken, true)) sheet = sheet->next;
    if (!sheet) {
        sheet = NEW(struct sheet);
        sheet->is_taken = true;
        while (!atomic_compare_exchange_weak(&first_sheet, &sheet->next, sheet)) continue;
    }
    pthread_once(&once, watch_threads);
    pthread_setspecific(thread_end, sheet);
    return sheet;
}

static struct row *row_of_site(struct sheet *sheet, int procedure, const char *name, const char *site)
{
    struct mapping *mapping = map_enter(&sheet->rows, site_key((uintptr_t)site + 1, procedure));

    if (mapping->pointer) return mapping->pointer;

    struct row *row = mapping->pointer = NEW(struct row);
    row->until_sample = row->sample.stride = 1;
    row->last_process = NO_PROCESS;
    row->procedure = procedure;
    row->name = name;
    row->site = site;
    row->next = sheet->first_row;
    sheet->first_row = row;
    return row;
}

__attribute__((no_sanitize("address", "thread"))) static uintptr_t read_stack(const uintptr_t *word)
{
    return *word;
}

/* Where the address is kept by which the function that `frame` has called returns to it. */
static const uintptr_t *find_return(const struct frame *frame, const uintptr_t *lowest)
{
    for (const uintptr_t *word = (const uintptr_t *)frame->sp - 1; word > lowest; word--)
        if (site_key(read_stack(word), 0) == site_key(frame->pc + 1, 0)) return word;
    return NULL;
}

static COLD NOINLINE struct row *learn(int procedure, const char *name, const uintptr_t *word)
{
    struct frame frames[DEEPEST_FRAME];
    const char *site = site_of_caller();
    int depth = frames_walk(frames, DEEPEST_FRAME), at = 0;

    if (!own_sheet) own_sheet = take_sheet();
    while (at < depth && frames[at].sp != (uintptr_t)(word + 1)) at++;
    for (const uintptr_t *next; site && at + 1 < depth && frames[at].pc != (uintptr_t)site; at++, word = next) {
        if (!(next = find_return(&frames[at + 1], word))) break;
        map_enter(&own_sheet->frames, site_key(frames[at].pc + 1, procedure))->number = next - word;
    }
    return row_of_site(own_sheet, procedure, name, site);
}

struct row *sheet_find_row(int procedure, const char *name, const void *return_address, const void *frame)
{
    const struct sheet *sheet = own_sheet;
    const uintptr_t *first = (const uintptr_t *)frame - 1, *word = first;

    for (uintptr_t address = (uintptr_t)return_address; sheet; address = read_stack(word)) {
        const struct mapping *found = map_find(&sheet->rows, site_key(address, procedure));

        if (found) return found->pointer;
        if (!(found = map_find(&sheet->frames, site_key(address, procedure)))) break;
        word += found->number;
    }
    return learn(procedure, name, first);
}
