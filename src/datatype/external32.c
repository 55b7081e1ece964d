/* external32: big-endian two's complement integers and IEEE numbers of fixed sizes, without padding. The data is packed
 * natively a piece at a time, and converted by its signature. */
#include "datatype/predefined.h"
#include "datatype/representation.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the conversions reverse the bytes");

/* Reverses the first `bytes` bytes of each of `count` numbers. */
static ALWAYS_INLINE void reverse_each(char *restrict to, int to_step, const char *restrict from, int from_step,
                                       int64_t count, int bytes)
{
    for (int64_t i = 0; i < count; i++)
        for (int j = 0; j < bytes; j++) to[i * to_step + j] = from[i * from_step + bytes - 1 - j];
}

static void reverse(char *to, int to_step, const char *from, int from_step, int64_t count)
{
    if (to_step == 8 && from_step == 8)
        reverse_each(to, 8, from, 8, count, 8);
    else if (to_step == 4 && from_step == 4)
        reverse_each(to, 4, from, 4, count, 4);
    else
        reverse_each(to, to_step, from, from_step, count, MIN(to_step, from_step));
}

/* `count` numbers of one kind. Those of a complex type are its halves. */
struct numbers {
    enum number number;
    int size, external_size;
    int64_t count;
};

static struct numbers numbers_in(const struct basic *basic, int64_t count)
{
    int parts = basic->family == FAMILY_COMPLEX ? 2 : 1;

    return (struct numbers){basic->number, basic->size / parts, basic->external_size / parts, count * parts};
}

/* An integer that is narrower outside keeps its low bytes. `native` is scratch space. */
static void encode(struct numbers numbers, char *native, char *external)
{
    for (int64_t i = 0; numbers.number == NUMBER_EXTENDED && i < numbers.count; i++) {
        long double extended;

        memcpy(&extended, native + i * sizeof extended, sizeof extended);
        memcpy(native + i * sizeof extended, &(quad){extended}, sizeof(quad));
    }
    reverse(external, numbers.external_size, native, numbers.size, numbers.count);
}

static void decode(struct numbers numbers, char *native, const char *external)
{
    int missing = numbers.size - numbers.external_size;

    reverse(native, numbers.size, external, numbers.external_size, numbers.count);
    for (int64_t i = 0; missing && i < numbers.count; i++) {
        bool negative = numbers.number <= NUMBER_INT128 && external[i * numbers.external_size] & 0x80;

        memset(native + (i + 1) * numbers.size - missing, negative ? 0xff : 0, missing);
    }
    for (int64_t i = 0; numbers.number == NUMBER_EXTENDED && i < numbers.count; i++) {
        quad value;

        memcpy(&value, native + i * sizeof value, sizeof value);
        memcpy(native + i * sizeof value, &(long double){(long double)value}, sizeof(long double));
    }
}

struct conversion {
    const struct buffer *buffer;
    bool packing;
    MPI_Count offset; /* in the native packed form */
    char *external;
    char piece[4096];
};

static int convert_stretch(void *context, struct datatype *type, MPI_Count count)
{
    struct conversion *conversion = context;

    for (MPI_Count step; count; count -= step) {
        step = MIN(count, (MPI_Count)sizeof conversion->piece / type->size);
        if (conversion->packing) {
            buffer_gather(conversion->buffer, conversion->offset, conversion->piece, step * type->size);
            encode(numbers_in(type->basic, step), conversion->piece, conversion->external);
        } else {
            decode(numbers_in(type->basic, step), conversion->piece, conversion->external);
            buffer_scatter(conversion->buffer, conversion->offset, conversion->piece, step * type->size);
        }
        conversion->offset += step * type->size;
        conversion->external += step * type->external_size;
    }
    return MPI_SUCCESS;
}

void external32_pack(const struct buffer *buffer, void *external)
{
    struct conversion conversion = {.buffer = buffer, .packing = true, .external = external};

    datatype_visit_signature(buffer->type, buffer->count, convert_stretch, &conversion);
}

void external32_unpack(const struct buffer *buffer, const void *external)
{
    struct conversion conversion = {.buffer = buffer, .external = (char *)external};

    datatype_visit_signature(buffer->type, buffer->count, convert_stretch, &conversion);
}
