#include "core/lifecycle.h"

static struct list hooks = LIST_INITIALIZER(hooks);

void lifecycle_join(struct lifecycle_hook *hook)
{
    if (!hook->link.next) list_append(&hooks, &hook->link);
}

static int run_forward(struct comm *everyone, bool has_met)
{
    list_for_each(link, &hooks) {
        struct lifecycle_hook *hook = CONTAINER_OF(link, struct lifecycle_hook, link);
        int (*function)(struct comm *) = has_met ? hook->met : hook->opened;
        int err = function ? function(everyone) : MPI_SUCCESS;
        if (err) return err;
    }
    return MPI_SUCCESS;
}

int lifecycle_run_opened(struct comm *everyone)
{
    return run_forward(everyone, false);
}

int lifecycle_run_met(struct comm *everyone)
{
    return run_forward(everyone, true);
}

void lifecycle_run_closing(struct comm *everyone, bool sessions_remain)
{
    for (struct list *link = hooks.previous; link != &hooks; link = link->previous) {
        struct lifecycle_hook *hook = CONTAINER_OF(link, struct lifecycle_hook, link);
        if (hook->closing) hook->closing(everyone, sessions_remain);
    }
}
