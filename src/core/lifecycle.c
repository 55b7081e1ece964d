#include "core/lifecycle.h"

static struct list hooks = LIST_INITIALIZER(hooks);

void lifecycle_join(struct lifecycle_hook *hook)
{
    if (!hook->link.next) list_append(&hooks, &hook->link);
}

int lifecycle_run_opened(struct comm *everyone)
{
    list_for_each(link, &hooks) {
        struct lifecycle_hook *hook = CONTAINER_OF(link, struct lifecycle_hook, link);
        int err = hook->opened ? hook->opened(everyone) : MPI_SUCCESS;
        if (err) return err;
    }
    return MPI_SUCCESS;
}

void lifecycle_run_closing(struct comm *everyone)
{
    for (struct list *link = hooks.previous; link != &hooks; link = link->previous) {
        struct lifecycle_hook *hook = CONTAINER_OF(link, struct lifecycle_hook, link);
        if (hook->closing) hook->closing(everyone);
    }
}
