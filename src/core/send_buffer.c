#include "core/send_buffer.h"

#include "base/error.h"
#include "base/memory.h"
#include "core/lane.h"

#include <inttypes.h>

struct entry {
    struct list link;
    struct send_buffer *buffer; /* a reference */
    struct request *flush;      /* NULL for a message */
    MPI_Count bytes;
    char copy[];
};

static struct list all_buffers = LIST_INITIALIZER(all_buffers);

static void destroy(struct object *object)
{
    list_remove(&((struct send_buffer *)object)->link);
    free(object);
}

struct send_buffer *send_buffer_new(void *address, MPI_Count size)
{
    struct send_buffer *buffer = NEW(struct send_buffer);

    object_init(&buffer->object, OBJECT_INTERNAL, destroy);
    buffer->address = address;
    buffer->size = address == MPI_BUFFER_AUTOMATIC ? 0 : size;
    list_init(&buffer->entries);
    list_append(&all_buffers, &buffer->link);
    return buffer;
}

static void append(struct send_buffer *buffer, struct entry *entry, struct request *flush, MPI_Count bytes)
{
    *entry = (struct entry){.buffer = object_retain(buffer), .flush = flush, .bytes = bytes};
    buffer->used += bytes;
    list_append(&buffer->entries, &entry->link);
}

/* Takes with it the flushes that waited for it alone. */
static void retire(struct entry *entry)
{
    struct send_buffer *buffer = entry->buffer;

    buffer->used -= entry->bytes;
    list_remove(&entry->link);
    if (entry->flush) request_complete(entry->flush, MPI_SUCCESS);
    free(entry);

    struct entry *first = CONTAINER_OF(buffer->entries.next, struct entry, link);
    if (!list_is_empty(&buffer->entries) && first->flush) retire(first);
    object_release(buffer);
}

static void retire_message(struct request *send)
{
    WITH_WHOLE_LOCK(retire(send->owner));
}

static bool has_room(const struct send_buffer *buffer, MPI_Count bytes)
{
    return buffer->address == MPI_BUFFER_AUTOMATIC || bytes <= buffer->size - buffer->used;
}

static int make_room(struct send_buffer *buffer, MPI_Count bytes)
{
    while (!has_room(buffer, bytes) && device_poll()) continue;
    if (has_room(buffer, bytes)) return MPI_SUCCESS;
    return error_new(MPI_ERR_BUFFER,
                     "the message has %" PRId64 " bytes, and %" PRId64 " of the attached buffer's %" PRId64
                     " are free\nAttach a larger buffer, or MPI_BUFFER_AUTOMATIC.",
                     bytes, buffer->size - buffer->used, buffer->size);
}

/* A receipt for a message that leaves on its own. Cancelling it asks the receiver to drop the message. */
static struct request *receipt_for(const struct request *send)
{
    struct buffer nothing = buffer_of_bytes(NULL, 0);
    struct request *receipt = request_for_message(&send_class, &send->partner, &nothing);

    receipt->state = REQUEST_COMPLETE;
    receipt->error = send->error;
    receipt->stage = send->error ? STAGE_NONE : STAGE_SENT;
    receipt->number = send->number;
    return receipt;
}

int send_buffer_send(struct send_buffer *buffer, const struct partner *to, const struct buffer *data,
                     struct request **receipt)
{
    MPI_Count bytes = buffer_size(data);
    int err = make_room(buffer, bytes);
    if (err) return err;

    struct entry *entry = malloc(sizeof *entry + bytes);
    if (!entry) return error_new(MPI_ERR_NO_MEM, "cannot allocate %" PRId64 " bytes to buffer the message", bytes);
    append(buffer, entry, NULL, bytes);
    buffer_pack(data, 0, entry->copy, bytes);

    struct buffer copy = buffer_of_bytes(entry->copy, bytes);
    struct request *send = device_isend(to, &copy, SEND_STANDARD);
    *receipt = receipt_for(send);
    send->owner = entry;
    if (request_is_pending(send))
        send->then = retire_message;
    else
        retire(entry);
    return request_free(send);
}

struct request *send_buffer_iflush(struct send_buffer *buffer, struct comm *comm)
{
    static const struct request_class flush_class = {.name = "buffer flush"};
    struct request *flush = request_new(&flush_class, comm);

    if (buffer && !list_is_empty(&buffer->entries))
        append(buffer, NEW(struct entry), flush, 0);
    else
        request_complete(flush, MPI_SUCCESS);
    return flush;
}

int send_buffer_flush(struct send_buffer *buffer)
{
    struct request *flush = send_buffer_iflush(buffer, NULL);

    device_wait(flush);
    return request_free(flush);
}

static struct send_buffer *any_in_use(void)
{
    list_for_each(link, &all_buffers) {
        struct send_buffer *buffer = CONTAINER_OF(link, struct send_buffer, link);
        if (!list_is_empty(&buffer->entries)) return buffer;
    }
    return NULL;
}

void send_buffer_flush_all(void)
{
    for (struct send_buffer *buffer; (buffer = any_in_use());) send_buffer_flush(buffer);
}
