/* PMIx loses a few blocks for good, for which LeakSanitizer would fail the user's program. A library cannot add a
 * suppression, so it tells the sanitizer of PMIx's blocks as they are made. Without a sanitizer nothing happens here.
 */
#include "base/sanitizer.h"
#include "runtime/pmix/client.h"

#include <semaphore.h>
#include <stdatomic.h>

enum { EVENT_NEVER_SENT = PMIX_EXTERNAL_ERR_BASE - 999 };

static atomic_bool is_starting;

static void note_allocation(const volatile void *block, size_t size)
{
    if (is_starting) __lsan_ignore_object((const void *)block);
}

void leaks_excuse_start(void)
{
    if (!__lsan_ignore_object) return;
    is_starting = true;
    __sanitizer_install_malloc_and_free_hooks(note_allocation, sanitizer_ignore_release);
}

static void excuse_this_thread(pmix_status_t status, size_t registration, void *done)
{
    __lsan_disable();
    sem_post(done);
}

static void never_called(size_t registration, pmix_status_t event, const pmix_proc_t *source, pmix_info_t *details,
                         size_t count, pmix_info_t *results, size_t result_count,
                         pmix_event_notification_cbfunc_fn_t finish, void *finish_argument)
{
}

/* PMIx confirms a registration on its own thread, which is a way to get there. */
void leaks_excuse_thread(void)
{
    static pmix_status_t event = EVENT_NEVER_SENT;
    static sem_t done;

    if (!is_starting) return;
    sem_init(&done, false, 0);
    if (PMIx_Register_event_handler(&event, 1, NULL, 0, never_called, excuse_this_thread, &done) == PMIX_SUCCESS)
        while (sem_wait(&done)) continue;
    is_starting = false;
}
