/* The life of a link: its peer is resolved, it stalls and resumes, and it is lost or given back. */
#include "base/error.h"
#include "base/memory.h"
#include "ofi/fabric.h"

/* Not at the disconnection itself, when the provider may still hold our last injected packet to the peer. */
static void remove_departed(struct fabric *fabric)
{
    if (fabric->departed_count) fi_av_remove(fabric->peers, fabric->departed, fabric->departed_count, 0);
    fabric->departed_count = 0;
}

int link_resolve(struct fabric *fabric, struct ofi_link *link, const struct ofi_name *name, uint64_t secret)
{
    if (link->state != LINK_UNUSED) return MPI_SUCCESS;
    remove_departed(fabric);

    int inserted = fi_av_insert(fabric->peers, name->bytes, 1, &link->handle, 0, NULL);
    if (inserted != 1) return fabric_error(fabric, inserted ? inserted : FI_EADDRNOTAVAIL, "resolve its address");
    link->fabric = fabric;
    link->state = LINK_RESOLVED;
    link->secret = secret & TAG_REST;
    link->name = *name;
    list_append(&fabric->links, &link->connected);
    list_init(&link->transfers_waiting);
    list_init(&link->transfers_posted);
    pacing_start(link);
    return MPI_SUCCESS;
}

int ofi_connect(struct fabric *fabric, struct ofi_link *link, const struct ofi_address *address)
{
    int err = ofi_check_reach(&fabric->address, address, "it");

    return err ? err : link_resolve(fabric, link, &address->name, address->secret);
}

void link_stall(struct ofi_link *link)
{
    if (!link->stalled.next) list_append(&link->fabric->stalled_links, &link->stalled);
}

static void unstall(struct ofi_link *link)
{
    if (link->stalled.next) list_remove(&link->stalled);
    link->stalled.next = NULL;
}

NOINLINE bool links_resume(struct fabric *fabric)
{
    bool moved = false;

    list_for_each_safe(entry, &fabric->stalled_links) {
        struct ofi_link *link = CONTAINER_OF(entry, struct ofi_link, stalled);
        moved |= pacing_send_signals(link);
        moved |= transfers_resume(link);
        if (!link->pace.owed && !link->waiting_count) unstall(link);
    }
    return moved;
}

char *link_describe(const struct ofi_link *link)
{
    const struct fabric *fabric = link->fabric;
    char from[96] = "", to[96] = "";

    fi_av_straddr(fabric->peers, fabric->address.name.bytes, from, &(size_t){sizeof from - 1});
    fi_av_straddr(fabric->peers, link->name.bytes, to, &(size_t){sizeof to - 1});
    return memory_format("from %s to %s", from, to);
}

COLD int link_lose(struct ofi_link *link, int error)
{
    struct fabric *fabric = link->fabric;
    char *ends = link_describe(link), *what = memory_format("no way %s", ends);
    int err = fabric_explain(fabric, MPI_ERR_PROC_ABORTED, what, error,
                             "Check that its node is up and that no firewall is between the two. WEFT_DEVICE "
                             "chooses another network, and WEFT_PEER_TIMEOUT how long to try.");

    free(what);
    free(ends);
    fabric->options.lose(fabric->options.context, link, err);
    return err;
}

void ofi_disconnect(struct ofi_link *link, int error)
{
    struct fabric *fabric = link->fabric;

    packets_forget(link);
    if (link->state == LINK_UNUSED) return;

    /* An address must outlast what was posted to it, and what a dead peer has left in the provider. */
    if (!link->slots_held && !link->posted_count && error_class_of(error) != MPI_ERR_PROC_ABORTED) {
        fabric->departed = memory_resize(fabric->departed, fabric->departed_count + 1, sizeof *fabric->departed);
        fabric->departed[fabric->departed_count++] = link->handle;
    }
    link->state = LINK_UNUSED;
    pacing_stop(link);
    pool_disown(link);
    fabric->in_flight -= link->slots_sending;
    link->slots_sending = 0;
    transfers_abandon(link, error);
    unstall(link);
    watch_stop(link);
    list_remove(&link->connected);
}
