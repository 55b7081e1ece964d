/* Every reduction kernel, through MPI_Reduce_local. */
#include "support/expect.h"

#include <complex.h>
#include <string.h>

#define COUNT_OF(array) (int)(sizeof(array) / sizeof *(array))

/* Longer than any vector loop's step, with a remainder. */
enum { LENGTH = 259 };

static uint64_t seed = 1;

static __int128 load(const char *from, int size, bool is_signed)
{
    __int128 value = is_signed && from[size - 1] & 0x80 ? -1 : 0;

    memcpy(&value, from, size);
    return value;
}

static __int128 integer_result(MPI_Op op, __int128 a, __int128 b)
{
    if (op == MPI_SUM) return (__int128)((unsigned __int128)a + b);
    if (op == MPI_PROD) return (__int128)((unsigned __int128)a * b);
    if (op == MPI_MIN || op == MPI_MAX) return (a < b) == (op == MPI_MIN) ? a : b;
    if (op == MPI_BAND) return a & b;
    if (op == MPI_BOR) return a | b;
    if (op == MPI_BXOR) return a ^ b;
    return op == MPI_LAND ? a && b : op == MPI_LOR ? a || b : !a != !b;
}

static void fill_with_some_zeros(char *values, int size)
{
    for (int i = 0; i < LENGTH; i++) {
        bool zero = !random_below(&seed, 3);

        for (int byte = 0; byte < size; byte++) values[i * size + byte] = (char)(zero ? 0 : random_next(&seed));
    }
}

static void expect_integers(MPI_Datatype type, bool is_signed, MPI_Op op)
{
    static char unaligned[3][LENGTH * 16 + 1];
    char *in = unaligned[0] + 1, *inout = unaligned[1], *before = unaligned[2];
    int size;

    MPI_Type_size(type, &size);
    fill_with_some_zeros(in, size);
    fill_with_some_zeros(before, size);
    memcpy(inout, before, sizeof unaligned[1]);
    MPI_Reduce_local(in, inout, LENGTH, type, op);
    for (int at = 0; at < LENGTH * size; at += size) {
        __int128 result = integer_result(op, load(in + at, size, is_signed), load(before + at, size, is_signed));

        EXPECT(!memcmp(inout + at, &result, size));
    }
    EXPECT_EQUAL(inout[LENGTH * size], before[LENGTH * size]);
}

static void integers_and_logicals(void)
{
    const MPI_Op ops[] = {MPI_LAND, MPI_LOR, MPI_LXOR, MPI_SUM, MPI_PROD,
                          MPI_MIN,  MPI_MAX, MPI_BAND, MPI_BOR, MPI_BXOR};
    const MPI_Datatype signed_types[] = {MPI_SIGNED_CHAR, MPI_SHORT,   MPI_INT,      MPI_LONG,
                                         MPI_AINT,        MPI_INTEGER, MPI_INTEGER16};
    const MPI_Datatype unsigned_types[] = {MPI_UINT8_T, MPI_UNSIGNED_SHORT, MPI_UNSIGNED, MPI_UINT64_T};
    const MPI_Datatype logical_types[] = {MPI_C_BOOL, MPI_LOGICAL, MPI_LOGICAL2, MPI_LOGICAL16};

    for (int op = 0; op < COUNT_OF(ops); op++) {
        for (int i = 0; i < COUNT_OF(signed_types); i++) expect_integers(signed_types[i], true, ops[op]);
        for (int i = 0; i < COUNT_OF(unsigned_types); i++) expect_integers(unsigned_types[i], false, ops[op]);
        for (int i = 0; i < COUNT_OF(logical_types) && op < 3; i++) expect_integers(logical_types[i], false, ops[op]);
    }
    expect_integers(MPI_BYTE, false, MPI_BXOR);
}

static double complex floating_result(MPI_Op op, double complex a, double complex b)
{
    if (op == MPI_SUM) return a + b;
    if (op == MPI_PROD) return a * b;
    return (creal(a) < creal(b)) == (op == MPI_MIN) ? a : b;
}

/* Small whole numbers, so that every precision is exact. A complex number has 2 `parts`. */
#define EXPECT_FLOATING(c_type, type, parts, op)                                            \
    do {                                                                                    \
        c_type in[LENGTH * 2], inout[LENGTH * 2];                                           \
        double complex expected[LENGTH];                                                    \
        for (int i = 0; i < LENGTH * 2; i++) {                                              \
            in[i] = (c_type)(random_below(&seed, 41) - 20);                                 \
            inout[i] = (c_type)(random_below(&seed, 41) - 20);                              \
        }                                                                                   \
        for (int i = 0; i < LENGTH; i++)                                                    \
            expected[i] = floating_result(op, VALUE(in, i, parts), VALUE(inout, i, parts)); \
        MPI_Reduce_local(in, inout, LENGTH, type, op);                                      \
        for (int i = 0; i < LENGTH; i++) EXPECT(VALUE(inout, i, parts) == expected[i]);     \
    } while (0)
#define VALUE(array, i, parts) ((double)(array)[(i) * (parts)] + ((parts)-1) * I * (double)(array)[(i) * (parts) + 1])

static void reals_and_complexes(void)
{
    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};

    for (int parts = 1; parts <= 2; parts++) {
        for (int op = 0; op < (parts == 1 ? 4 : 2); op++) {
            EXPECT_FLOATING(float, parts == 1 ? MPI_FLOAT : MPI_COMPLEX, parts, ops[op]);
            EXPECT_FLOATING(double, parts == 1 ? MPI_DOUBLE : MPI_C_DOUBLE_COMPLEX, parts, ops[op]);
            EXPECT_FLOATING(long double, parts == 1 ? MPI_LONG_DOUBLE : MPI_C_LONG_DOUBLE_COMPLEX, parts, ops[op]);
#ifdef __SIZEOF_FLOAT128__
            EXPECT_FLOATING(__float128, parts == 1 ? MPI_REAL16 : MPI_COMPLEX32, parts, ops[op]);
#endif
#ifdef __FLT16_MAX__
            EXPECT_FLOATING(_Float16, parts == 1 ? MPI_REAL2 : MPI_COMPLEX4, parts, ops[op]);
#endif
        }
    }
}

static void ties_go_to_the_lower_index(void)
{
    struct {
        double value;
        int index;
    } in[] = {{1, 5}, {2, 5}, {3, 5}, {2, 1}}, inout[] = {{2, 3}, {2, 3}, {2, 3}, {2, 3}};
    struct {
        short value;
        int64_t index;
    } wide_in[] = {{-1, 9}, {4, -7}}, wide_inout[] = {{0, 1}, {4, 2}};
    MPI_Datatype pair;

    MPI_Reduce_local(in, inout, 4, MPI_DOUBLE_INT, MPI_MAXLOC);
    EXPECT(inout[0].index == 3 && inout[1].index == 3 && inout[2].index == 5 && inout[3].index == 1);
    EXPECT(inout[0].value == 2 && inout[2].value == 3);
    MPI_Type_get_value_index(MPI_SHORT, MPI_INT64_T, &pair);
    MPI_Reduce_local(wide_in, wide_inout, 2, pair, MPI_MINLOC);
    EXPECT(wide_inout[0].value == -1 && wide_inout[0].index == 9 && wide_inout[1].index == -7);
}

static void a_derived_type_keeps_its_gaps(void)
{
    static int in[9000], inout[9000];
    MPI_Datatype thirds;

    for (int i = 0; i < COUNT_OF(in); i++) in[i] = inout[i] = i;
    MPI_Type_vector(COUNT_OF(in) / 3, 1, 3, MPI_INT, &thirds);
    MPI_Type_commit(&thirds);
    MPI_Reduce_local(in, inout, 1, thirds, MPI_SUM);
    for (int i = 0; i < COUNT_OF(in); i++) EXPECT_EQUAL(inout[i], i % 3 ? i : 2 * i);
    MPI_Type_free(&thirds);
}

static void subtract(void *in, void *inout, MPI_Count *length, MPI_Datatype *type)
{
    EXPECT(*type == MPI_INT);
    for (MPI_Count i = 0; i < *length; i++) ((int *)inout)[i] = ((int *)in)[i] - ((int *)inout)[i];
}

static MPI_Count items_seen;

/* Touches no memory, so that it can be given more items than an int counts. */
static void count_items(void *in, void *inout, int *length, MPI_Datatype *type)
{
    EXPECT(*length > 0);
    items_seen += *length;
}

static void users_operations(void)
{
    int in[] = {10, 20}, inout[] = {1, 2}, commutes;
    MPI_Op op;

    MPI_Op_create_c(subtract, false, &op);
    MPI_Op_commutative(op, &commutes);
    MPI_Reduce_local(in, inout, 2, MPI_INT, op);
    EXPECT(!commutes && inout[0] == 9 && inout[1] == 18);
    MPI_Op_free(&op);
    EXPECT(op == MPI_OP_NULL);
    MPI_Op_create(count_items, true, &op);
    MPI_Reduce_local_c(in, inout, INT64_C(5) << 30, MPI_BYTE, op);
    EXPECT_EQUAL(items_seen, INT64_C(5) << 30);
    MPI_Op_free(&op);
}

static void undefined_combinations_are_refused(void)
{
    double in[2] = {0}, inout[2] = {0};

    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPI_Reduce_local(in, inout, 1, MPI_DOUBLE, MPI_BAND), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Reduce_local(in, inout, 1, MPI_DOUBLE, MPI_MAXLOC), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Reduce_local(in, inout, 1, MPI_COMPLEX, MPI_MAX), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Reduce_local(in, inout, 1, MPI_2INT, MPI_SUM), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Reduce_local(in, inout, 1, MPI_BYTE, MPI_SUM), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Reduce_local(in, inout, 1, MPI_INT, MPI_REPLACE), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Reduce_local(in, in, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Reduce_local(MPI_IN_PLACE, in, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Op_free(&(MPI_Op){MPI_SUM}), MPI_ERR_OP);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(integers_and_logicals), CASE(reals_and_complexes), CASE(ties_go_to_the_lower_index),
          CASE(a_derived_type_keeps_its_gaps), CASE(users_operations), CASE(undefined_combinations_are_refused))
