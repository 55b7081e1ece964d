/* Notices a peer that cannot be reached.
 *
 * Silence proves nothing, since a peer may compute for hours without polling. So when this process has gone quiet it
 * asks something that answers without the peer's help: the peer's kernel, through a plain TCP connection with
 * keep-alives, or on a connected RDMA link the peer's adapter, which acknowledges a greeting.
 *
 * It also notices when this process cannot be reached, for lack of descriptors. */
#include "base/clock.h"
#include "base/log.h"
#include "base/settings.h"
#include "ofi/descriptors.h"
#include "ofi/fabric.h"
#include "runtime/runtime.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LOOKS_PER_TIMEOUT = 8, QUIET_COMPLETIONS = 100, STARVED_SECONDS = 2 };

enum answer { ANSWER_NONE, ANSWER_LISTENING, ANSWER_REFUSED };

static int open_probe(const struct ofi_link *link)
{
    const struct sockaddr *address = (const struct sockaddr *)link->name.bytes;
    socklen_t length = address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    int seconds = (int)MIN(MAX(settings.peer_timeout / LOOKS_PER_TIMEOUT / SECOND, 1), 3600), patience = 2000 * seconds;
    int probe = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (probe < 0) return -1;
    setsockopt(probe, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(probe, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
    setsockopt(probe, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof seconds);
    setsockopt(probe, IPPROTO_TCP, TCP_USER_TIMEOUT, &patience, sizeof patience);
    (void)!connect(probe, address, length);
    return probe;
}

void watch_stop(struct ofi_link *link)
{
    if (link->probing) close(link->probe);
    link->probing = false;
}

static enum answer ask_kernel(struct ofi_link *link)
{
    if (!link->probing) {
        link->probe = open_probe(link);
        link->probing = link->probe >= 0;
        return link->probing ? ANSWER_NONE : ANSWER_LISTENING; /* a lack of descriptors here says nothing of the peer */
    }
    struct pollfd state = {link->probe, POLLOUT | POLLRDHUP, 0};
    if (poll(&state, 1, 0) <= 0) return ANSWER_NONE;
    if (state.revents == POLLOUT) return ANSWER_LISTENING;

    int error = 0;
    getsockopt(link->probe, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    watch_stop(link);
    if (error == ECONNREFUSED) return ANSWER_REFUSED;
    return error == ECONNRESET || error == EPIPE || !(error || state.revents & POLLHUP) ? ANSWER_LISTENING
                                                                                        : ANSWER_NONE;
}

static bool seems_reachable(struct ofi_link *link)
{
    const struct fabric *fabric = link->fabric;
    int family = fabric->address.network.family;
    bool is_rdma = fabric->traits->medium == MEDIUM_RDMA;

    /* The adapter gives up on a greeting by itself, and that failure loses the peer. */
    if (is_rdma && link->state == LINK_READY) {
        watch_stop(link);
        pacing_greet(link);
        return true;
    }
    if (family != AF_INET && family != AF_INET6) return true;

    /* A refusal comes from a host that is up. It is bad news only where the provider should be listening for us. */
    enum answer answer = ask_kernel(link);
    return answer == ANSWER_LISTENING || (answer == ANSWER_REFUSED && (is_rdma || link->state == LINK_READY));
}

/* RDMA connects without TCP, which a firewall may well keep out, and a peer that computes accepts no connection. */
static void give_up_on(struct ofi_link *link)
{
    if (link->fabric->traits->medium != MEDIUM_RDMA) {
        link_lose(link, FI_ETIMEDOUT);
    } else if (!link->warned) {
        char *ends = link_describe(link);
        log_message("warning: still waiting for a connection %s with %s\nThe peer's node does not answer TCP either. "
                    "That is harmless if a firewall is between the two, and the peer is computing.",
                    ends, link->fabric->name);
        free(ends);
        link->warned = true;
    }
}

static void watch_links(struct fabric *fabric, int64_t now)
{
    int64_t interval = settings.peer_timeout / LOOKS_PER_TIMEOUT;

    if (!interval || now - fabric->last_watch.time < interval) return;

    /* Only a stretch that this process spent waiting counts against a peer. */
    bool waited = now - fabric->last_watch.time < 2 * interval &&
                  fabric->completion_count - fabric->last_watch.completion_count < QUIET_COMPLETIONS;
    fabric->last_watch.time = now;
    fabric->last_watch.completion_count = fabric->completion_count;
    list_for_each(entry, &fabric->links) {
        struct ofi_link *link = CONTAINER_OF(entry, struct ofi_link, connected);
        link->silent_looks = !waited || seems_reachable(link) ? 0 : link->silent_looks + 1;
        if (link->silent_looks == LOOKS_PER_TIMEOUT) give_up_on(link);
    }
}

/* Keep-alives take the rest of the time-out to notice the silence. Of a provider that Weft does not know, it cannot be
 * said that it listens on TCP. */
bool ofi_check_on(struct ofi_link *link)
{
    const struct fabric *fabric = link->fabric;
    int64_t now = clock_now(), watched = MIN(now - link->last_check, SECOND / 4);
    int family = fabric->address.network.family;

    if (fabric->traits->medium != MEDIUM_SOCKETS || (family != AF_INET && family != AF_INET6)) {
        pacing_greet(link);
        return true;
    }
    enum answer answer = ask_kernel(link);
    link->last_check = now;
    link->silence = answer == ANSWER_NONE ? link->silence + watched : 0;
    if (answer == ANSWER_REFUSED && *fabric->traits->name) link_lose(link, FI_ECONNREFUSED);
    if (!settings.peer_timeout ||
        link->silence < MAX(settings.peer_timeout - settings.peer_timeout / LOOKS_PER_TIMEOUT, SECOND))
        return true;
    link_lose(link, FI_ETIMEDOUT);
    return false;
}

/* The provider tries for ever to accept, and says nothing. Nobody can know who is calling, so no peer can be lost in
 * the job's place. */
static void watch_descriptors(struct fabric *fabric, int64_t now)
{
    if (fabric->traits->medium != MEDIUM_SOCKETS || now - fabric->descriptors.last_look < SECOND) return;
    fabric->descriptors.last_look = now;

    const char *diagnosis = descriptors_diagnosis();
    if (!diagnosis || !descriptors_keep_a_caller_waiting((const struct sockaddr *)fabric->address.name.bytes)) {
        fabric->descriptors.starved_looks = 0;
        return;
    }
    list_for_each(entry, &fabric->links) watch_stop(CONTAINER_OF(entry, struct ofi_link, connected));
    if (fabric->descriptors.starved_looks++ < STARVED_SECONDS) return;

    char story[MPI_MAX_ERROR_STRING];
    snprintf(story, sizeof story, "cannot accept another rank's connection with %s\n%s", fabric->name, diagnosis);
    runtime_abort(1, story);
}

void watch(struct fabric *fabric)
{
    int64_t now = clock_now();

    watch_links(fabric, now);
    watch_descriptors(fabric, now);
}
