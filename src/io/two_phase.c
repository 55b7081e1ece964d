#include "io/two_phase.h"

#include "base/error.h"
#include "base/memory.h"
#include "coll/coll.h"
#include "io/independent.h"
#include "io/messages.h"

/* A window of this size stays in a core's cache between its exchange and its system call. */
enum { CACHED_WINDOW = 256 << 10 };

/* What one client has in one window, as it or the aggregator sees it. */
struct share {
    int rank; /* of the other of the two */
    struct plan plan;
    char *packed;
    MPI_Count arrived;
    struct request *requests[TAG_DATA + 1];
};

/* Each role, client and aggregator, goes through steps. A step starts messages, and names the step that follows when
 * they are complete. */
struct role {
    void (*next)(struct exchange *); /* NULL at the end */
    struct share *shares;
    int count, settled;
    int64_t window, last_window;
    char *staging;
};

/* A client, and the windows that its footprint touches. */
struct greeting {
    int64_t rank, first_window, last_window;
};

struct exchange {
    struct transfer *transfer;
    struct comm *comm;
    bool writes;
    int64_t window_size;
    int aggregator_count;
    int err;

    int *client_counts;     /* of each aggregator, */
    struct request *census; /* once this is complete and gone */

    struct role client;
    struct greeting greeting;
    MPI_Count planned; /* the bytes of the transfer that have been given to shares */

    struct role aggregator;
    int place, client_count;
    struct greeting *clients;
    int batch, batch_end;  /* the shares whose data is in the staging area */
    MPI_Offset start, end; /* of the part of the window that clients want */
    char *image;           /* of that part */
    MPI_Count available;   /* in a read, how much of it the file has */
    uint64_t *marks;       /* in a write, which of its bytes have come */
};

static void note(struct exchange *exchange, int err)
{
    if (!exchange->err) exchange->err = err;
}

static MPI_Count bytes_of(const struct share *share)
{
    return share->plan.outline.footprint.bytes;
}

static MPI_Count stripe_bytes_of(const struct share *share)
{
    return share->plan.outline.stripe_count * (MPI_Count)sizeof(struct stripe);
}

static void send_part(struct exchange *exchange, struct share *share, enum file_tag tag, void *address, MPI_Count bytes)
{
    share->requests[tag] = file_isend(exchange->comm, share->rank, tag, address, bytes);
}

static void receive_part(struct exchange *exchange, struct share *share, enum file_tag tag, void *address,
                         MPI_Count bytes)
{
    share->requests[tag] = file_ireceive(exchange->comm, share->rank, tag, address, bytes);
}

static bool settle(struct exchange *exchange, struct share *share)
{
    for (int tag = TAG_GREETING; tag <= TAG_DATA; tag++) {
        struct request *request = share->requests[tag];

        if (!request) continue;
        if (request_is_pending(request)) return false;
        note(exchange, request->error);
        if (tag == TAG_DATA) share->arrived = request->error ? 0 : request->bytes;
        request_free(request);
        share->requests[tag] = NULL;
    }
    return true;
}

static bool advance(struct exchange *exchange, struct role *role)
{
    if (!role->next) return false;
    for (; role->settled < role->count; role->settled++)
        if (!settle(exchange, &role->shares[role->settled])) return false;
    role->settled = 0;
    role->next(exchange);
    return true;
}

static void finish_round(struct exchange *exchange);

static void submit(struct exchange *exchange, struct share *share)
{
    send_part(exchange, share, TAG_OUTLINE, &share->plan.outline, sizeof share->plan.outline);
    if (!bytes_of(share)) return;
    send_part(exchange, share, TAG_STRIPES, share->plan.stripes, stripe_bytes_of(share));
    (exchange->writes ? send_part : receive_part)(exchange, share, TAG_DATA, share->packed, bytes_of(share));
}

static void start_round(struct exchange *exchange)
{
    struct role *client = &exchange->client;
    const struct transfer *transfer = exchange->transfer;
    MPI_Count first = exchange->planned;

    client->count = 0;
    client->next = finish_round;
    do {
        struct share *share = &client->shares[client->count++];

        share->rank = transfer->file->aggregators.ranks[client->window % exchange->aggregator_count];
        share->arrived = 0;
        view_plan(&transfer->file->view, transfer->position + exchange->planned,
                  buffer_size(&transfer->data) - exchange->planned, ++client->window * exchange->window_size,
                  &share->plan);
        share->packed = client->staging ? client->staging + (exchange->planned - first)
                                        : buffer_start(&transfer->data) + exchange->planned;
        if (client->staging && exchange->writes)
            buffer_pack(&transfer->data, exchange->planned, share->packed, bytes_of(share));
        exchange->planned += bytes_of(share);
        submit(exchange, share);
    } while (client->window <= client->last_window && client->window % exchange->aggregator_count);
}

static void finish_round(struct exchange *exchange)
{
    struct role *client = &exchange->client;
    struct transfer *transfer = exchange->transfer;

    /* Once a read has met the end of the file, nothing arrives for the later shares. */
    for (struct share *share = client->shares; share < client->shares + client->count; share++) {
        if (client->staging && !exchange->writes)
            buffer_unpack(&transfer->data, transfer->moved, share->packed, share->arrived);
        transfer->moved += exchange->writes ? bytes_of(share) : share->arrived;
    }
    client->next = client->window <= client->last_window ? start_round : NULL;
}

static void collect_outlines(struct exchange *exchange);
static void collect_batch(struct exchange *exchange);

static bool is_usable(struct exchange *exchange, const struct share *share, bool sound)
{
    if (!sound && !exchange->err)
        exchange->err = error_new(MPI_ERR_INTERN, "rank %d sent a broken plan for a collective access", share->rank);
    return sound && bytes_of(share);
}

static void write_window(struct exchange *exchange)
{
    struct plan all = {0};
    char *packed = exchange->image;

    plan_from_marks(&all, exchange->marks, exchange->start, exchange->end - exchange->start);
    if (all.outline.footprint.runs > 1) {
        packed = exchange->aggregator.staging;
        plan_gather(&all, exchange->image, exchange->end - exchange->start, packed);
    }
    note(exchange, independent_write_plan(exchange->transfer->file, &all, packed));
    plan_clear(&all);
}

static void close_window(struct exchange *exchange)
{
    struct role *aggregator = &exchange->aggregator;

    if (exchange->writes && exchange->start < exchange->end && !exchange->err) write_window(exchange);
    aggregator->window += exchange->aggregator_count;
    aggregator->next = aggregator->window <= aggregator->last_window ? collect_outlines : NULL;
}

/* After an error the exchange goes on without the file, so that no client is left waiting. */
static void serve(struct exchange *exchange, struct share *share)
{
    MPI_Count place = share->plan.outline.footprint.start - exchange->start, got = 0;
    bool usable = !exchange->err && is_usable(exchange, share, plan_is_sound(&share->plan));

    if (!exchange->writes) {
        if (usable)
            got = plan_gather(&share->plan, exchange->image + place, exchange->available - place, share->packed);
        send_part(exchange, share, TAG_DATA, share->packed, got);
    } else if (usable) {
        plan_scatter(&share->plan, exchange->image + place, share->packed);
        plan_mark(&share->plan, exchange->marks, exchange->start);
    }
}

static void serve_batch(struct exchange *exchange)
{
    struct role *aggregator = &exchange->aggregator;

    for (int i = exchange->batch; i < exchange->batch_end; i++)
        if (bytes_of(&aggregator->shares[i])) serve(exchange, &aggregator->shares[i]);
    aggregator->next = exchange->batch_end < aggregator->count ? collect_batch : close_window;
}

/* Shares that overlap can hold more than a window together, so it takes only as many as the staging area holds. */
static void collect_batch(struct exchange *exchange)
{
    struct role *aggregator = &exchange->aggregator;
    MPI_Count used = 0;

    aggregator->settled = exchange->batch = exchange->batch_end;
    aggregator->next = serve_batch;
    for (; exchange->batch_end < aggregator->count; exchange->batch_end++) {
        struct share *share = &aggregator->shares[exchange->batch_end];

        if (used + bytes_of(share) > exchange->window_size) break;
        if (!bytes_of(share)) continue;
        share->packed = aggregator->staging + used;
        used += bytes_of(share);
        plan_reserve(&share->plan, share->plan.outline.stripe_count);
        receive_part(exchange, share, TAG_STRIPES, share->plan.stripes, stripe_bytes_of(share));
        if (exchange->writes) receive_part(exchange, share, TAG_DATA, share->packed, bytes_of(share));
    }
}

static void open_window(struct exchange *exchange)
{
    struct role *aggregator = &exchange->aggregator;
    MPI_Offset first = aggregator->window * exchange->window_size, limit = first + exchange->window_size;

    exchange->start = limit;
    exchange->end = first;
    for (struct share *share = aggregator->shares; share < aggregator->shares + aggregator->count; share++) {
        const struct outline *outline = &share->plan.outline;

        if (is_usable(exchange, share, outline_is_sound(outline, first, limit))) {
            exchange->start = MIN(exchange->start, outline->footprint.start);
            exchange->end = MAX(exchange->end, outline->footprint.end);
        } else {
            plan_reset(&share->plan);
        }
    }
    exchange->batch_end = 0;
    collect_batch(exchange);

    MPI_Count span = MAX(exchange->end - exchange->start, 0);

    if (exchange->writes)
        memset(exchange->marks, 0, ROUND_UP(span, 64) / 8);
    else if (!exchange->err)
        note(exchange, storage_read(&exchange->transfer->file->storage, exchange->start, exchange->image, span,
                                    &exchange->available));
}

static void collect_outlines(struct exchange *exchange)
{
    struct role *aggregator = &exchange->aggregator;

    aggregator->count = 0;
    aggregator->next = open_window;
    for (const struct greeting *client = exchange->clients; client < exchange->clients + exchange->client_count;
         client++) {
        if (aggregator->window < client->first_window || aggregator->window > client->last_window) continue;
        if (client->rank < 0 || client->rank >= exchange->comm->size) continue;

        struct share *share = &aggregator->shares[aggregator->count++];

        share->rank = (int)client->rank;
        plan_reset(&share->plan);
        receive_part(exchange, share, TAG_OUTLINE, &share->plan.outline, sizeof share->plan.outline);
    }
}

static int compare_clients(const void *left, const void *right)
{
    const struct greeting *a = left, *b = right;

    return (a->rank > b->rank) - (a->rank < b->rank);
}

/* So that where writes overlap, the outcome does not depend on who greeted first. */
static void sort_clients(struct exchange *exchange)
{
    qsort(exchange->clients, exchange->client_count, sizeof *exchange->clients, compare_clients);
    collect_outlines(exchange);
}

static void collect_greetings(struct exchange *exchange)
{
    struct role *aggregator = &exchange->aggregator;

    aggregator->count = exchange->client_count = exchange->client_counts[exchange->place];
    aggregator->next = aggregator->count ? sort_clients : NULL;
    aggregator->shares = NEW_ARRAY(struct share, aggregator->count);
    exchange->clients = NEW_ARRAY(struct greeting, aggregator->count);
    for (int i = 0; i < aggregator->count; i++) {
        exchange->clients[i].rank = aggregator->shares[i].rank = MPI_ANY_SOURCE;
        receive_part(exchange, &aggregator->shares[i], TAG_GREETING, &exchange->clients[i], sizeof(struct greeting));
    }
}

static int count_own_aggregators(const struct exchange *exchange)
{
    return (int)MIN(exchange->greeting.last_window - exchange->greeting.first_window + 1, exchange->aggregator_count);
}

static void become_client(struct exchange *exchange, const struct footprint *own)
{
    int64_t first = own->start / exchange->window_size, last = (own->end - 1) / exchange->window_size;
    struct role *client = &exchange->client;

    exchange->greeting = (struct greeting){exchange->comm->rank, first, last};
    *client = (struct role){.next = start_round,
                            .shares = NEW_ARRAY(struct share, count_own_aggregators(exchange)),
                            .count = count_own_aggregators(exchange),
                            .window = first,
                            .last_window = last};
    for (int i = 0; i < client->count; i++) {
        int place = (int)((first + i) % exchange->aggregator_count);

        exchange->client_counts[place] = 1;
        client->shares[i].rank = exchange->transfer->file->aggregators.ranks[place];
        send_part(exchange, &client->shares[i], TAG_GREETING, &exchange->greeting, sizeof exchange->greeting);
    }
    if (!buffer_is_one_run(&exchange->transfer->data))
        client->staging = memory_allocate(MIN(own->bytes, exchange->aggregator_count * exchange->window_size));
}

static void become_aggregator(struct exchange *exchange, int place, MPI_Offset start, MPI_Offset end)
{
    int64_t size = exchange->window_size, room = ROUND_UP(size, 64), count = exchange->aggregator_count;
    int64_t first = start / size, last = (end - 1) / size;

    first += (place - first % count + count) % count;
    if (first > last) return;

    char *workspace = file_workspace(exchange->transfer->file, 2 * room + room / 8);

    exchange->place = place;
    exchange->aggregator =
        (struct role){.next = collect_greetings, .window = first, .last_window = last, .staging = workspace};
    exchange->image = workspace + room;
    exchange->marks = (uint64_t *)(workspace + 2 * room);
}

/* Several nodes want large windows, for a parallel file system's sake, as long as every aggregator still gets one. */
static int64_t choose_window_size(const struct file *file, MPI_Count span)
{
    int64_t size = file->hints.buffer_size;
    int64_t wanted = file->aggregators.one_node ? 0 : span / file->hints.aggregators;

    while (size / 2 >= MAX(wanted, CACHED_WINDOW)) size /= 2;
    return size;
}

struct exchange *exchange_new(struct transfer *transfer, const struct footprint *own, MPI_Offset start, MPI_Offset end)
{
    struct exchange *exchange = NEW(struct exchange);
    const struct file *file = transfer->file;

    *exchange = (struct exchange){.transfer = transfer,
                                  .comm = file->comm,
                                  .writes = transfer->direction == DIRECTION_WRITE,
                                  .window_size = choose_window_size(file, end - start),
                                  .aggregator_count = file->hints.aggregators,
                                  .client_counts = NEW_ARRAY(int, file->hints.aggregators)};
    if (own->bytes) become_client(exchange, own);
    for (int place = 0; place < exchange->aggregator_count; place++)
        if (file->aggregators.ranks[place] == file->comm->rank) become_aggregator(exchange, place, start, end);

    struct buffer counts = {exchange->client_counts, exchange->aggregator_count, datatype_predefined(MPI_INT)};
    note(exchange,
         coll_iallreduce(file->comm, MPI_IN_PLACE, &counts, object_of(MPI_SUM, OBJECT_OP), &exchange->census));
    return exchange;
}

bool exchange_advance(struct exchange *exchange)
{
    bool advanced = false;

    /* The client goes first, so that other aggregators have work while this one is busy with the file. */
    while (advance(exchange, &exchange->client)) advanced = true;
    if (exchange->census) {
        if (request_is_pending(exchange->census)) return advanced;
        note(exchange, exchange->census->error);
        if (exchange->census->error) exchange->aggregator.next = NULL;
        request_free(exchange->census);
        exchange->census = NULL;
        advanced = true;
    }
    return advance(exchange, &exchange->aggregator) || advanced;
}

bool exchange_is_over(const struct exchange *exchange)
{
    return !exchange->census && !exchange->client.next && !exchange->aggregator.next;
}

static void clear_role(struct role *role, int capacity)
{
    for (int i = 0; role->shares && i < capacity; i++) plan_clear(&role->shares[i].plan);
    free(role->shares);
}

int exchange_end(struct exchange *exchange)
{
    int err = exchange->err;

    clear_role(&exchange->client, count_own_aggregators(exchange));
    clear_role(&exchange->aggregator, exchange->client_count);
    free(exchange->client_counts);
    free(exchange->clients);
    free(exchange->client.staging);
    free(exchange);
    return err;
}
