#include "diagnose/hangs/stance.h"

#include "coll/collective.h"
#include "core/inspect.h"
#include "runtime/runtime.h"

const struct request *waiter_next_request(const struct waiter *waiter, int *index)
{
    while (*index < waiter->request_count) {
        const struct request *request = object_of(waiter->requests[(*index)++], OBJECT_REQUEST);
        if (request && request_is_pending(request)) return request;
    }
    return NULL;
}

/* A thread that is not in MPI, a signal handler or a device may complete a generalized request. */
bool waiter_needs_only_ranks(const struct waiter *waiter)
{
    int index = 0;

    for (const struct request *request; (request = waiter_next_request(waiter, &index));)
        if (!strcmp(request->class->name, "generalized request")) return false;
    return waiter->comm || waiter->request_count || inspect_traffic().is_closing;
}

static int rank_in_job(const struct comm *comm, int rank)
{
    if (comm && rank == MPI_ANY_SOURCE) return rank;
    if (!comm || rank < 0) return NO_RANK;

    int process = group_process(comm->remote, rank);
    return process < job.size ? process : NO_RANK;
}

/* ---- Messages that nearly fit ---- */

struct search {
    struct stance *stance;
    const struct partner *wanted;
    int source;
};

static void note_near_miss(const struct incoming *message, void *context)
{
    const struct search *search = context;
    const struct partner *wanted = search->wanted;
    const struct comm *comm = comm_of_context(message->context);
    bool other_source = wanted->rank != MPI_ANY_SOURCE && message->process != search->source;
    bool other_tag = wanted->tag != MPI_ANY_TAG && message->tag != wanted->tag;
    bool other_comm = comm != wanted->comm;
    char tag[24] = "any tag", source[24] = "any rank", held[128], name[COMM_NAME_SIZE] = "another communicator";

    if (message->channel != CHANNEL_USER || other_source + other_tag + other_comm != 1) return;
    if (wanted->tag != MPI_ANY_TAG) snprintf(tag, sizeof tag, "tag %d", wanted->tag);
    if (wanted->rank != MPI_ANY_SOURCE) snprintf(source, sizeof source, "rank %d", search->source);
    if (comm && *comm->holder.name) name_comm(comm, name);

    if (other_comm)
        snprintf(held, sizeof held, "from rank %d with tag %d, but on %s", message->process, message->tag, name);
    else if (message->process == search->source)
        snprintf(held, sizeof held, "from it with tag %d", message->tag);
    else
        snprintf(held, sizeof held, "from rank %d with tag %d", message->process, message->tag);
    snprintf(search->stance->near_miss, sizeof search->stance->near_miss,
             "rank %d waits for %s from %s, and holds one %s", job.rank, tag, source, held);
}

/* ---- What is waited for ---- */

static bool is_of_window(const struct comm *comm)
{
    return comm->errors_to && comm->errors_to->object.kind == OBJECT_WIN;
}

static void note_window(struct comm *comm, void *windows)
{
    if (is_of_window(comm)) *(uint64_t *)windows |= window_bit(comm->lineage);
}

static void add(struct stance *stance, struct awaited awaited, const struct comm *comm, const char *purpose)
{
    if (comm && comm->context == CONTEXT_JOB) stance->state = STANCE_LEFT;
    if (comm) {
        name_comm(comm, awaited.comm);
        awaited.lineage = comm->lineage;
        awaited.turn = comm->collective_counts[FORM_BLOCKING];
        awaited.is_of_window = is_of_window(comm);
    }
    COPY_TEXT(awaited.purpose, purpose);
    if (stance->awaited_count < AWAITED_SHOWN) stance->awaited[stance->awaited_count] = awaited;
    stance->awaited_count++;
}

static void add_message(struct stance *stance, const struct partner *partner, bool is_send, bool is_held)
{
    struct awaited awaited = {AWAITS_COLLECTIVE, rank_in_job(partner->comm, partner->rank), .is_held = is_held};

    awaited.is_collective = partner->channel == CHANNEL_COLLECTIVE;
    if (partner->channel == CHANNEL_USER) {
        awaited.kind = is_send ? AWAITS_RECEIVER : AWAITS_MESSAGE;
        awaited.tag = partner->tag;
    }
    if (awaited.kind == AWAITS_MESSAGE && !*stance->near_miss && stance->awaited_count < AWAITED_SHOWN)
        inspect_unexpected(note_near_miss, &(struct search){stance, partner, awaited.rank});
    add(stance, awaited, partner->comm, "");
}

static void add_transfer(const struct request *transfer, void *stance)
{
    add_message(stance, &transfer->partner, inspect_is_send(transfer), inspect_is_held(transfer));
}

struct parts {
    struct stance *stance;
    const struct request *whole;
};

static void add_if_part(const struct request *transfer, void *context)
{
    const struct parts *parts = context;

    if (transfer->owner == parts->whole) add_transfer(transfer, parts->stance);
}

static void add_if_related(const struct request *transfer, void *context)
{
    const struct parts *parts = context;
    const struct comm *comm = parts->whole->partner.comm;

    if (comm ? transfer->partner.comm == comm && transfer->partner.channel != CHANNEL_USER : transfer->abandoned)
        add_transfer(transfer, parts->stance);
}

/* A request of another kind is shown as the sends and receives that it is made of, as far as they can be found. */
static void add_request(struct stance *stance, const struct request *request)
{
    struct request *const *transfers;
    int before = stance->awaited_count;

    if (inspect_is_send(request) || inspect_is_receive(request)) {
        add_transfer(request, stance);
        return;
    }
    for (int i = 0, count = collective_awaited(request, &transfers); i < count; i++)
        if (request_is_pending(transfers[i])) add_transfer(transfers[i], stance);
    if (stance->awaited_count == before && before < AWAITED_SHOWN)
        inspect_unmatched(add_if_part, &(struct parts){stance, request});
    if (stance->awaited_count > before) return;

    char purpose[sizeof stance->awaited->purpose];
    const struct partner *partner = &request->partner;
    snprintf(purpose, sizeof purpose, "its %s", request->class->name);
    add(stance, (struct awaited){AWAITS_PURPOSE, .rank = rank_in_job(partner->comm, partner->rank)}, partner->comm,
        purpose);
    if (before < AWAITED_SHOWN) inspect_unmatched(add_if_related, &(struct parts){stance, request});
}

static void add_wait(struct stance *stance, const struct waiter *waiter)
{
    int index = 0, rank = rank_in_job(waiter->comm, waiter->rank);

    if (waiter->probe)
        add_message(stance, waiter->probe, false, false);
    else if (waiter->purpose)
        add(stance, (struct awaited){AWAITS_PURPOSE, .rank = rank, .is_collective = waiter->is_collective},
            waiter->comm, waiter->purpose);

    /* A loop may poll for several things in turn. */
    if (waiter->polls)
        inspect_unmatched(add_transfer, stance);
    else
        for (const struct request *request; (request = waiter_next_request(waiter, &index));)
            add_request(stance, request);
}

void stance_take(const struct waiter *waiter, struct stance *stance)
{
    const char *call = site_call_name();

    *stance = (struct stance){.rank = job.rank, .state = waiter && !waiter->polls ? STANCE_BLOCKED : STANCE_RUNNING};
    comms_visit(note_window, &stance->windows);
    if (call) {
        COPY_TEXT(stance->call, call);
        stance->place = place_of(site_of_caller());
    }
    if (inspect_traffic().is_closing)
        stance->state = STANCE_LEFT;
    else if (waiter)
        add_wait(stance, waiter);
    else
        inspect_unmatched(add_transfer, stance);

    /* Only opening and closing use the whole job's private communicator. */
    if (stance->state == STANCE_LEFT) stance->awaited_count = 0;
}

bool stance_check(struct stance *stance)
{
    END_TEXT(stance->call);
    END_TEXT(stance->place.module);
    END_TEXT(stance->near_miss);
    for (int i = 0; i < AWAITED_SHOWN; i++) {
        END_TEXT(stance->awaited[i].purpose);
        END_TEXT(stance->awaited[i].comm);
        if (stance->awaited[i].rank >= job.size) return false;
    }
    return stance->rank >= 0 && stance->rank < job.size && stance->awaited_count >= 0;
}
