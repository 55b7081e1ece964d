/* The hash is a polynomial in the basic types, so that it does not depend on how they are grouped, and n repetitions
 * take log n steps. */
#include "diagnose/checks/signature.h"

#include "datatype/predefined.h"

#include <inttypes.h>
#include <stdio.h>

#define MODULUS ((UINT64_C(1) << 61) - 1)
#define BASE UINT64_C(0x1b873593cc9e2d51)

/* Of a sequence of n types: its hash, and BASE to the power of n. */
struct sequence {
    uint64_t hash, scale;
};

static const struct sequence empty = {0, 1};

static uint64_t multiply(uint64_t a, uint64_t b)
{
    return (uint64_t)((unsigned __int128)a * b % MODULUS);
}

static struct sequence join(struct sequence first, struct sequence second)
{
    return (struct sequence){(multiply(first.hash, second.scale) + second.hash) % MODULUS,
                             multiply(first.scale, second.scale)};
}

static struct sequence repeat(struct sequence unit, MPI_Count times)
{
    struct sequence result = empty;

    for (; times; times /= 2, unit = join(unit, unit))
        if (times % 2) result = join(result, unit);
    return result;
}

struct walk {
    struct sequence sequence;
    MPI_Count bytes_left;
};

/* Stops the visit when no bytes are left. */
static int add_stretch(void *context, struct datatype *type, MPI_Count count)
{
    struct walk *walk = context;
    MPI_Count bytes = MIN(count * type->size, walk->bytes_left);
    struct sequence one = {(uintptr_t)type->basic->handle, BASE};

    walk->sequence = join(walk->sequence, repeat(one, (bytes + type->size - 1) / type->size));
    walk->bytes_left -= bytes;
    return !walk->bytes_left;
}

static struct sequence start_of_item(struct datatype *type, MPI_Count bytes)
{
    struct walk walk = {empty, bytes};

    if (bytes) datatype_visit_signature(type, 1, add_stretch, &walk);
    return walk.sequence;
}

struct signature signature_of_prefix(const struct buffer *data, MPI_Count bytes)
{
    struct datatype *type = data->type, *element = type->element;
    struct signature signature = {.bytes = bytes};

    if (bytes) {
        struct sequence items = repeat(start_of_item(type, type->size), bytes / type->size);
        signature.hash = join(items, start_of_item(type, bytes % type->size)).hash;
    }
    signature.is_untyped = element == datatype_predefined(MPI_BYTE) || element == datatype_predefined(MPI_PACKED);
    if (element && element->basic) signature.element = (int32_t)(uintptr_t)element->basic->handle;
    if (element && element->size && !*type->name)
        snprintf(signature.text, sizeof signature.text, "%" PRId64 " x %.32s", buffer_size(data) / element->size,
                 datatype_describe(element));
    else
        snprintf(signature.text, sizeof signature.text, "%" PRId64 " x %.32s", data->count, datatype_describe(type));
    return signature;
}
