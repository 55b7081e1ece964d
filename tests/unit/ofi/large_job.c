/* What libfabric is told of a job that is too large to run here. */
#include "base/settings.h"
#include "ofi/library.h"
#include "runtime/runtime.h"
#include "support/unit.h"

#include <stdlib.h>

/* With a shared receive queue, rxm adds 128 entries for each process of the universe. On mlx5 they have 64 bytes. */
static void the_completion_queue_does_not_grow_with_the_job(void)
{
    job.size = 16000;
    settings_load();
    CU_ASSERT_FATAL(!libfabric_load());

    const char *universe = getenv("FI_UNIVERSE_SIZE"), *shares = getenv("FI_OFI_RXM_USE_SRX");
    CU_ASSERT(shares && *shares == '1');
    CU_ASSERT(universe && strtol(universe, NULL, 10) * 128 * 64 <= 8 << 20);
}

UNIT_TESTS(UNIT(the_completion_queue_does_not_grow_with_the_job))
