#include "core/partitioned.h"

#include "base/error.h"
#include "base/memory.h"
#include "core/device.h"

#include <inttypes.h>
#include <limits.h>

/* The tags of partitions count down from here, clear of the user's and of the wildcard. */
enum { HIGHEST_TAG = -16, TAGS = INT_MAX + HIGHEST_TAG };

/* How the sender cuts the data. Its part `i` has the tag HIGHEST_TAG - first_tag - i. */
struct greeting {
    int32_t first_tag, parts;
    MPI_Count part_bytes;
};

/* One of the sender's partitions, on either side. */
struct part {
    struct exchange *exchange;
    enum { PART_IDLE, PART_MOVING, PART_DONE } state;
    void *staging;
};

struct exchange {
    struct request *request; /* NULL once the user has freed it */
    int partitions;          /* as this side's user counts them */
    struct greeting greeting;
    bool greeting_is_pending;
    int greeting_error;
    struct part *parts;
    int unfinished;   /* the parts of this round */
    struct list link; /* a sender's, among `senders` */
};

static struct list senders = LIST_INITIALIZER(senders);

static void follow(struct request *message, void (*then)(struct request *), void *owner)
{
    message->owner = owner;
    if (request_is_pending(message))
        message->then = then;
    else
        then(message);
}

static struct partner partner_of_part(const struct exchange *exchange, int index)
{
    struct partner partner = exchange->request->partner;

    partner.tag = HIGHEST_TAG - exchange->greeting.first_tag - index;
    return partner;
}

static int allocate_parts(struct exchange *exchange)
{
    exchange->parts = calloc(exchange->greeting.parts, sizeof *exchange->parts);
    if (exchange->parts) return MPI_SUCCESS;
    return error_new(MPI_ERR_NO_MEM, "no memory for %d partitions", exchange->greeting.parts);
}

static void begin_round(struct exchange *exchange)
{
    exchange->unfinished = exchange->greeting.parts;
    for (int i = 0; i < exchange->greeting.parts; i++) exchange->parts[i] = (struct part){exchange, PART_IDLE, NULL};
}

static void finish_part(struct part *part, int error)
{
    struct request *request = part->exchange->request;

    part->state = PART_DONE;
    if (!request->error) request->error = error;
    if (!--part->exchange->unfinished) request_complete(request, MPI_SUCCESS);
}

/* A greeting outlives a request that is freed early, so that later requests still pair in order. */
static void free_if_unused(struct exchange *exchange)
{
    if (exchange->request || exchange->greeting_is_pending) return;
    if (exchange->link.next) list_remove(&exchange->link);
    free(exchange->parts);
    free(exchange);
}

static int destroy(struct request *request)
{
    struct exchange *exchange = request->owner;

    exchange->request = NULL;
    free_if_unused(exchange);
    return MPI_SUCCESS;
}

static struct request *request_for(struct exchange *exchange, const struct request_class *class,
                                   const struct partner *partner, const struct buffer *data)
{
    struct request *request = exchange->request = request_new(class, partner->comm);

    request->partner = *partner;
    request->partner.channel = CHANNEL_PARTITIONED;
    request->data = *data;
    object_retain(data->type);
    request->state = REQUEST_INACTIVE;
    request->owner = exchange;
    exchange->greeting_is_pending = true;
    return request;
}

/* ---- Sending ---- */

static int start_sending(struct request *request)
{
    struct exchange *exchange = request->owner;

    begin_round(exchange);
    return exchange->greeting_error;
}

static const struct request_class sending = {"partitioned send", start_sending, .destroy = destroy};

static void part_sent(struct request *message)
{
    finish_part(message->owner, message->error);
    request_free(message);
}

int partition_send(struct request *request, int partition)
{
    struct exchange *exchange = request->owner;
    struct part *part = &exchange->parts[partition];
    MPI_Count count = request->data.count / exchange->partitions;
    struct buffer data = buffer_slice(&request->data, partition * count, count);
    struct partner to = partner_of_part(exchange, partition);

    if (part->state != PART_IDLE)
        return error_new(MPI_ERR_REQUEST, "partition %d is ready already\nMark each one once after each MPI_Start.",
                         partition);
    part->state = PART_MOVING;
    follow(device_isend(&to, &data, SEND_STANDARD), part_sent, part);
    return MPI_SUCCESS;
}

/* Tags are given out in a circle, so that those of a freed request rest while its last messages are received. */
static int reserve_tags(int count, int32_t *first)
{
    static int64_t next;
    static bool wrapped;

    for (int laps = 0; laps < 2;) {
        int64_t candidate = next;

        if (next + count > TAGS) {
            next = 0;
            wrapped = true;
            laps++;
            continue;
        }
        for (struct list *link = senders.next; wrapped && link != &senders; link = link->next) {
            const struct greeting *taken = &CONTAINER_OF(link, struct exchange, link)->greeting;

            if (taken->first_tag < next + count && next < taken->first_tag + taken->parts)
                next = taken->first_tag + taken->parts;
        }
        if (next != candidate) continue;
        *first = (int32_t)next;
        next += count;
        return MPI_SUCCESS;
    }
    return error_new(MPI_ERR_OTHER, "this process would be sending more than %d partitions", TAGS);
}

static void greeting_sent(struct request *message)
{
    struct exchange *exchange = message->owner;

    exchange->greeting_is_pending = false;
    exchange->greeting_error = message->error;
    request_free(message);
    free_if_unused(exchange);
}

int partitioned_send_new(const struct partner *to, const struct buffer *data, int partitions, struct request **request)
{
    struct exchange *exchange = NEW(struct exchange);
    struct buffer greeting = buffer_of_bytes(&exchange->greeting, sizeof exchange->greeting);

    exchange->partitions = exchange->greeting.parts = partitions;
    exchange->greeting.part_bytes = buffer_size(data) / partitions;

    int err = reserve_tags(partitions, &exchange->greeting.first_tag);
    if (!err) err = allocate_parts(exchange);
    if (err) {
        free(exchange);
        return err;
    }
    list_append(&senders, &exchange->link);
    *request = request_for(exchange, &sending, to, data);
    follow(device_isend(&(*request)->partner, &greeting, SEND_STANDARD), greeting_sent, exchange);
    return MPI_SUCCESS;
}

/* ---- Receiving ---- */

static void part_received(struct request *message)
{
    struct part *part = message->owner;
    struct exchange *exchange = part->exchange;

    if (part->staging) {
        MPI_Count offset = (part - exchange->parts) * exchange->greeting.part_bytes;

        buffer_unpack(&exchange->request->data, offset, part->staging, message->bytes);
        free(part->staging);
    }
    exchange->request->bytes += message->bytes;
    finish_part(part, message->error);
    request_free(message);
}

/* Where a part lands. One that begins or ends inside an item with gaps is staged. */
static int place_part(struct part *part, MPI_Count offset, MPI_Count bytes, struct buffer *place)
{
    const struct buffer *data = &part->exchange->request->data;

    if (!bytes || buffer_is_contiguous(data))
        *place = buffer_of_bytes(bytes ? buffer_start(data) + offset : NULL, bytes);
    else if (offset % data->type->size == 0 && bytes % data->type->size == 0)
        *place = buffer_slice(data, offset / data->type->size, bytes / data->type->size);
    else
        return buffer_allocate(bytes, datatype_predefined(MPI_BYTE), place, &part->staging);
    return MPI_SUCCESS;
}

static int check_room(const struct exchange *exchange)
{
    MPI_Count sent = exchange->greeting.parts * exchange->greeting.part_bytes;
    MPI_Count room = buffer_size(&exchange->request->data);

    if (sent <= room) return MPI_SUCCESS;
    return error_new(MPI_ERR_TRUNCATE,
                     "the partitions from rank %d have %" PRId64 " bytes, but the receive has room for %" PRId64
                     "\nThe two sides may cut the data differently, but must agree on its size.",
                     exchange->request->partner.rank, sent, room);
}

static void receive_parts(struct exchange *exchange)
{
    struct request *request = exchange->request;
    MPI_Count room = buffer_size(&request->data), part_bytes = exchange->greeting.part_bytes;

    request->source = request->partner.rank;
    if (!exchange->parts) {
        request_complete(request, exchange->greeting_error);
        return;
    }
    request->tag = request->partner.tag;
    request->error = check_room(exchange);
    begin_round(exchange);
    for (int i = 0; i < exchange->greeting.parts; i++) {
        struct partner from = partner_of_part(exchange, i);
        MPI_Count offset = MIN(i * part_bytes, room);
        struct buffer place;
        int err = place_part(&exchange->parts[i], offset, MIN(part_bytes, room - offset), &place);

        if (err) {
            request->error = err;
            place = buffer_of_bytes(NULL, 0);
        }
        follow(device_ireceive(&from, &place), part_received, &exchange->parts[i]);
    }
}

static int start_receiving(struct request *request)
{
    struct exchange *exchange = request->owner;

    if (!exchange->greeting_is_pending) receive_parts(exchange);
    return MPI_SUCCESS;
}

static const struct request_class receiving = {"partitioned receive", start_receiving, .destroy = destroy};

static int accept_greeting(struct exchange *exchange, const struct request *message)
{
    const struct greeting *greeting = &exchange->greeting;

    if (message->error || message->source == MPI_PROC_NULL) return message->error;
    if (message->bytes != sizeof *greeting || greeting->parts <= 0 || greeting->first_tag < 0 ||
        greeting->first_tag > TAGS - greeting->parts || greeting->part_bytes < 0 ||
        greeting->part_bytes > INT64_MAX / greeting->parts)
        return error_new(MPI_ERR_INTERN, "rank %d described its partitions wrongly", message->source);
    return allocate_parts(exchange);
}

static void greeting_received(struct request *message)
{
    struct exchange *exchange = message->owner;

    exchange->greeting_is_pending = false;
    exchange->greeting_error = accept_greeting(exchange, message);
    request_free(message);
    if (exchange->request && request_is_pending(exchange->request)) receive_parts(exchange);
    free_if_unused(exchange);
}

struct request *partitioned_receive_new(const struct partner *from, const struct buffer *data, int partitions)
{
    struct exchange *exchange = NEW(struct exchange);
    struct buffer greeting = buffer_of_bytes(&exchange->greeting, sizeof exchange->greeting);
    struct request *request = request_for(exchange, &receiving, from, data);

    exchange->partitions = partitions;
    follow(device_ireceive(&request->partner, &greeting), greeting_received, exchange);
    return request;
}

bool partition_has_arrived(const struct request *request, int partition)
{
    const struct exchange *exchange = request->owner;
    MPI_Count bytes = buffer_size(&request->data) / exchange->partitions, part_bytes = exchange->greeting.part_bytes;

    if (!request_is_pending(request)) return true;
    if (!exchange->parts || !bytes || !part_bytes) return false;

    MPI_Count last = MIN(((partition + 1) * bytes - 1) / part_bytes, exchange->greeting.parts - 1);
    for (MPI_Count i = MIN(partition * bytes / part_bytes, last); i <= last; i++)
        if (exchange->parts[i].state != PART_DONE) return false;
    return true;
}

int partitions_to_send(const struct request *request)
{
    return request->class == &sending ? ((const struct exchange *)request->owner)->partitions : 0;
}

int partitions_to_receive(const struct request *request)
{
    return request->class == &receiving ? ((const struct exchange *)request->owner)->partitions : 0;
}
