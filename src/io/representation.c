#include "io/representation.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/text.h"
#include "core/deputy.h"
#include "datatype/representation.h"

#include <inttypes.h>
#include <limits.h>

enum { STOP = -1 };

static const struct representation built_in[] = {
    {.name = "native", .kind = REPRESENTATION_NATIVE},
    {.name = "internal", .kind = REPRESENTATION_NATIVE},
    {.name = "external32", .kind = REPRESENTATION_EXTERNAL32},
};

static const struct representation *registered;

const struct representation *representation_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        if (text_find_choice(name, built_in[i].name) == 0) return &built_in[i];
    for (const struct representation *known = registered; known; known = known->next)
        if (!strcmp(known->name, name)) return known;
    return NULL;
}

void representation_register(const struct representation *representation)
{
    struct representation *copy = memory_duplicate(representation, sizeof *copy);

    copy->next = registered;
    registered = copy;
}

static int extent_in(void *context, struct datatype *predefined, MPI_Aint *extent)
{
    const struct representation *representation = context;
    int code;

    if (representation->kind == REPRESENTATION_EXTERNAL32) return external32_extent(NULL, predefined, extent);
    *extent = 0;
    UNLOCKED(code = representation->extent(object_handle(&predefined->object), extent, representation->extra_state));
    if (!code && *extent > 0 && *extent <= INT_MAX) return MPI_SUCCESS;
    return error_new(MPI_ERR_CONVERSION,
                     "the extent function of \"%s\" returned %d, and the extent %" PRIdPTR " for %s",
                     representation->name, code, *extent, datatype_describe(predefined));
}

int representation_layout(const struct representation *representation, struct datatype *type, struct datatype **layout)
{
    if (representation->kind != REPRESENTATION_NATIVE)
        return datatype_represent(type, extent_in, (void *)representation, layout);
    *layout = object_retain(type);
    return MPI_SUCCESS;
}

/* The whole elements at the start of a buffer that fit in `limit` bytes of the file. */
struct prefix {
    const struct representation *representation;
    MPI_Count limit;
    MPI_Count elements, memory_bytes, file_bytes;
};

static int extend_prefix(void *context, struct datatype *type, MPI_Count count)
{
    struct prefix *prefix = context;
    MPI_Aint extent;
    int err = extent_in((void *)prefix->representation, type, &extent);

    if (err) return err;

    MPI_Count fitting = MIN(count, (prefix->limit - prefix->file_bytes) / extent);

    prefix->elements += fitting;
    prefix->memory_bytes += fitting * type->size;
    prefix->file_bytes += fitting * extent;
    return fitting < count ? STOP : MPI_SUCCESS;
}

static int find_prefix(const struct conversion *conversion, MPI_Count limit, struct prefix *prefix)
{
    struct datatype *type = conversion->data.type;
    MPI_Count items = conversion->item_size ? limit / conversion->item_size : 0;
    int err = MPI_SUCCESS;

    *prefix = (struct prefix){conversion->representation, limit, items * type->elements, items * type->size,
                              items * conversion->item_size};
    if (prefix->file_bytes < limit) err = datatype_visit_signature(type, 1, extend_prefix, prefix);
    return err == STOP ? MPI_SUCCESS : err;
}

static int call_user(const struct conversion *conversion, void (*function)(void), const struct prefix *from,
                     MPI_Count count)
{
    const struct representation *representation = conversion->representation;
    MPI_Datatype type = object_handle(&conversion->data.type->object);
    void *memory = conversion->data.address, *stored = conversion->stored + from->file_bytes;
    bool lent = object_lend(&conversion->data.type->object);
    int code;

    if (representation->large)
        UNLOCKED(code = ((MPI_Datarep_conversion_function_c *)function)(memory, type, count, stored, from->elements,
                                                                        representation->extra_state));
    else
        UNLOCKED(code = ((MPI_Datarep_conversion_function *)function)(memory, type, (int)count, stored, from->elements,
                                                                      representation->extra_state));
    if (lent) object_take_back(conversion->data.type);
    if (!code) return MPI_SUCCESS;
    return error_new(MPI_ERR_CONVERSION, "a conversion function of \"%s\" returned %d", representation->name, code);
}

/* In steps whose count fits an int. */
static int convert_by_user(const struct conversion *conversion, void (*function)(void), MPI_Count file_bytes)
{
    struct prefix done = {0}, next;
    int err = MPI_SUCCESS;

    while (!err && done.file_bytes < file_bytes) {
        err = find_prefix(conversion, MIN(file_bytes, done.file_bytes + INT_MAX), &next);
        if (!err) err = call_user(conversion, function, &done, next.elements - done.elements);
        done = next;
    }
    return err;
}

static int convert_from_external32(const struct conversion *conversion, const struct prefix *prefix)
{
    MPI_Count items = prefix->file_bytes / conversion->item_size, rest = prefix->file_bytes % conversion->item_size;
    struct buffer whole = buffer_slice(&conversion->data, 0, items), last = buffer_slice(&conversion->data, items, 1);
    struct buffer scratch;
    void *memory;

    external32_unpack(&whole, conversion->stored);
    if (!rest) return MPI_SUCCESS;

    /* The file ends inside an item, whose later elements must stay as they are. */
    int err = buffer_allocate(1, last.type, &scratch, &memory);

    if (err) return err;
    memset(conversion->stored + prefix->file_bytes, 0, conversion->item_size - rest);
    external32_unpack(&scratch, conversion->stored + prefix->file_bytes - rest);
    buffer_copy(&last, &scratch, prefix->memory_bytes - buffer_size(&whole));
    free(memory);
    return MPI_SUCCESS;
}

static int make_room(struct conversion *conversion, struct buffer *stored)
{
    struct prefix item;
    MPI_Count bytes;
    int err = find_prefix(conversion, INT64_MAX, &item);

    if (err) return err;
    conversion->item_size = item.file_bytes;
    if (!__builtin_mul_overflow(conversion->data.count, item.file_bytes, &bytes)) conversion->stored = malloc(bytes);
    if (!conversion->stored)
        return error_new(MPI_ERR_NO_MEM, "no memory for a copy of the data in \"%s\"\nMove less of it at a time.",
                         conversion->representation->name);
    *stored = buffer_of_bytes(conversion->stored, bytes);
    return MPI_SUCCESS;
}

int conversion_begin(struct conversion *conversion, const struct representation *representation,
                     const struct buffer *data, bool writes, struct buffer *stored)
{
    void (*function)(void) = writes ? representation->write : representation->read;
    int err;

    *conversion = (struct conversion){.representation = representation, .data = *data};
    object_retain(data->type);
    if (representation->kind == REPRESENTATION_USER) deputy_count_restraint(1);
    *stored = *data;
    if (!buffer_size(data) || (representation->kind != REPRESENTATION_EXTERNAL32 && !function)) return MPI_SUCCESS;
    err = make_room(conversion, stored);
    if (err || !writes) return err;
    if (function) return convert_by_user(conversion, function, buffer_size(stored));
    external32_pack(data, conversion->stored);
    return MPI_SUCCESS;
}

int conversion_end(struct conversion *conversion, bool were_read, MPI_Count moved, MPI_Count *bytes)
{
    struct prefix prefix = {.memory_bytes = moved};
    int err = conversion->stored ? find_prefix(conversion, moved, &prefix) : MPI_SUCCESS;

    if (!err && conversion->stored && were_read) {
        void (*function)(void) = conversion->representation->read;

        err = function ? convert_by_user(conversion, function, prefix.file_bytes)
                       : convert_from_external32(conversion, &prefix);
    }
    *bytes = err ? 0 : prefix.memory_bytes;
    if (conversion->representation && conversion->representation->kind == REPRESENTATION_USER)
        deputy_count_restraint(-1);
    free(conversion->stored);
    object_release(conversion->data.type);
    return err;
}
