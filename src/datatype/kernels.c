#include "datatype/kernels.h"

#include "datatype/copy.h"

/* The loader picks each loop's version for the processor. It does so before a sanitizer is ready for it. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED
#endif
#define SCALAR

#ifdef __clang__
#define INDEPENDENT_TURNS
#else
#define INDEPENDENT_TURNS _Pragma("GCC ivdep")
#endif

/* clang-format off */
#define KERNEL(style, name, type, result) \
    style static void name(const void *left, const void *right, void *out, size_t bytes) \
    { \
        typedef type __attribute__((aligned(1), may_alias)) item; \
        INDEPENDENT_TURNS \
        for (size_t i = 0; i < bytes / sizeof(item); i++) { \
            item a = ((const item *)left)[i], b = ((const item *)right)[i]; \
            ((item *)out)[i] = result; \
        } \
    }

#define ORDERED(style, name, type) \
    KERNEL(style, min_##name, type, a < b ? a : b) \
    KERNEL(style, max_##name, type, a > b ? a : b) \
    static int compare_##name(const void *left, const void *right) \
    { \
        type a, b; \
        memcpy(&a, left, sizeof a); \
        memcpy(&b, right, sizeof b); \
        return (a > b) - (a < b); \
    }

/* Signed integers use these too, and so wrap around. */
#define MODULAR(style, bits, type) \
    KERNEL(style, sum_##bits, type, a + b) \
    KERNEL(style, product_##bits, type, 1u * a * b) \
    KERNEL(style, and_##bits, type, (a != 0) & (b != 0)) \
    KERNEL(style, or_##bits, type, (a | b) != 0) \
    KERNEL(style, xor_##bits, type, (a != 0) ^ (b != 0))

#define FLOATING(style, name, type) \
    ORDERED(style, name, type) \
    KERNEL(style, sum_##name, type, a + b) \
    KERNEL(style, product_##name, type, a * b) \
    typedef struct __attribute__((packed, may_alias)) { type re, im; } complex_##name; \
    KERNEL(style, complex_product_##name, complex_##name, \
           ((item){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}))

KERNEL(VECTORIZED, and_bits, uint8_t, a & b)
KERNEL(VECTORIZED, or_bits, uint8_t, a | b)
KERNEL(VECTORIZED, xor_bits, uint8_t, a ^ b)
MODULAR(VECTORIZED, 8, uint8_t)
MODULAR(VECTORIZED, 16, uint16_t)
MODULAR(VECTORIZED, 32, uint32_t)
MODULAR(VECTORIZED, 64, uint64_t)
MODULAR(SCALAR, 128, unsigned __int128)
ORDERED(VECTORIZED, int8, int8_t)
ORDERED(VECTORIZED, int16, int16_t)
ORDERED(VECTORIZED, int32, int32_t)
ORDERED(VECTORIZED, int64, int64_t)
ORDERED(SCALAR, int128, __int128)
ORDERED(VECTORIZED, uint8, uint8_t)
ORDERED(VECTORIZED, uint16, uint16_t)
ORDERED(VECTORIZED, uint32, uint32_t)
ORDERED(VECTORIZED, uint64, uint64_t)
FLOATING(VECTORIZED, float, float)
FLOATING(VECTORIZED, double, double)
FLOATING(SCALAR, extended, long double)
FLOATING(SCALAR, quad, quad)
#ifdef __FLT16_MAX__
FLOATING(SCALAR, half, _Float16)
#endif

#define INTEGER_ROW(name, bits) \
    {compare_##name, min_##name, max_##name, sum_##bits, product_##bits, NULL, and_##bits, or_##bits, xor_##bits}
#define FLOATING_ROW(name) \
    {compare_##name, min_##name, max_##name, sum_##name, product_##name, complex_product_##name, NULL, NULL, NULL}
/* clang-format on */

static const struct row {
    int (*compare)(const void *left, const void *right);
    kernel *min, *max, *sum, *product, *complex_product, *logical_and, *logical_or, *logical_xor;
} rows[NUMBERS] = {
    [NUMBER_INT8] = INTEGER_ROW(int8, 8),       [NUMBER_INT16] = INTEGER_ROW(int16, 16),
    [NUMBER_INT32] = INTEGER_ROW(int32, 32),    [NUMBER_INT64] = INTEGER_ROW(int64, 64),
    [NUMBER_INT128] = INTEGER_ROW(int128, 128), [NUMBER_UINT8] = INTEGER_ROW(uint8, 8),
    [NUMBER_UINT16] = INTEGER_ROW(uint16, 16),  [NUMBER_UINT32] = INTEGER_ROW(uint32, 32),
    [NUMBER_UINT64] = INTEGER_ROW(uint64, 64),  [NUMBER_FLOAT] = FLOATING_ROW(float),
    [NUMBER_DOUBLE] = FLOATING_ROW(double),     [NUMBER_EXTENDED] = FLOATING_ROW(extended),
    [NUMBER_QUAD] = FLOATING_ROW(quad),
#ifdef __FLT16_MAX__
    [NUMBER_HALF] = FLOATING_ROW(half),
#endif
};

kernel *kernel_for(MPI_Op op, const struct basic *basic)
{
    const struct row *row = &rows[basic->number];
    enum family family = basic->family;

    if (family == FAMILY_INTEGER || family == FAMILY_REAL) {
        if (op == MPI_SUM) return row->sum;
        if (op == MPI_MAX) return row->max;
        if (op == MPI_MIN) return row->min;
        if (op == MPI_PROD) return row->product;
    }
    if (family == FAMILY_COMPLEX) {
        if (op == MPI_SUM) return row->sum;
        if (op == MPI_PROD) return row->complex_product;
    }
    if (family == FAMILY_INTEGER || family == FAMILY_LOGICAL) {
        if (op == MPI_LAND) return row->logical_and;
        if (op == MPI_LOR) return row->logical_or;
        if (op == MPI_LXOR) return row->logical_xor;
    }
    if (family == FAMILY_INTEGER || family == FAMILY_BYTE) {
        if (op == MPI_BAND) return and_bits;
        if (op == MPI_BOR) return or_bits;
        if (op == MPI_BXOR) return xor_bits;
    }
    return NULL;
}

bool kernel_can_compare(const struct basic *basic)
{
    return rows[basic->number].compare;
}

void kernel_locate(int sign, const struct basic *value, const struct basic *index, const char *left, const char *right,
                   char *out, size_t bytes)
{
    size_t size = value->size + index->size;

    for (size_t at = 0; at < bytes; at += size) {
        int order = sign * rows[value->number].compare(left + at, right + at);

        if (!order) order = rows[index->number].compare(right + at + value->size, left + at + value->size);

        const char *winner = order > 0 ? left : right;
        if (winner != out) copy_block(out + at, winner + at, size);
    }
}
