/* A view into the engine, for diagnosis. */
#pragma once

#include "core/device.h"

/* ---- Its state ---- */

struct traffic {
    uint32_t sent, received; /* packets, within this job; they wrap round */
    uint64_t remote_accesses;
    bool is_moving;       /* packets, data or deferred work are under way, or a peer is lost */
    bool is_closing;      /* all that is left is to wait for the other ranks to close */
    bool knows_strangers; /* it has met processes of another job */
};

struct traffic inspect_traffic(void);

/* Visits the sends and receives that wait to be matched. */
typedef void request_visitor(const struct request *request, void *context);
void inspect_unmatched(request_visitor *visit, void *context);

bool inspect_is_send(const struct request *request);
bool inspect_is_receive(const struct request *request);

/* Whether a pending request is a send or a receive whose partner is not known to have begun its end. */
bool inspect_awaits_partner(const struct request *request);

/* A message, as its receiver sees it. With its sender, `number` tells it from all others. */
struct incoming {
    int process, tag;
    uint32_t number, context;
    enum channel channel;
    MPI_Count bytes;
};

/* Visits the messages that have arrived, and that no receive has matched. */
void inspect_unexpected(void (*visit)(const struct incoming *message, void *context), void *context);

/* ---- Its events ---- */

/* The functions run under the rules of a notice handler. A bystander has only `receiving`, `arrived` and `matched`. It
 * leaves the fast paths and the lanes as they are, and so misses the messages that are received without a request. */
struct message_observer {
    /* Before a message leaves. It says whether a short standard send is to be held, that is, stay pending until it is
     * matched. */
    bool (*sending)(const struct request *send, int process);
    void (*receiving)(struct request *receive);
    void (*arrived)(const struct incoming *message);
    void (*matched)(const struct request *receive, const struct incoming *message);
    void (*withdrawn)(int process, uint32_t number); /* its sender has cancelled it */
    void (*packet)(int process, bool outgoing, const char *kind, struct packet_head head, size_t length);
};

/* Any other closes the fast paths until this is called again with NULL, which must be before device_close. */
void inspect_observe(const struct message_observer *observer);

static inline bool inspect_is_held(const struct request *send)
{
    return send->stage == STAGE_HELD;
}

/* Completes the sends that are held. */
void inspect_release_held_sends(void);
