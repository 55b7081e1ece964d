/* The calls on datatypes. Layouts themselves are held against a model in tests/unit/datatype. */
#include "support/expect.h"

#include <string.h>
#include <wchar.h>

#define INTS(...) ((int[]){__VA_ARGS__})
#define ADDRESSES(...) ((MPI_Aint[]){__VA_ARGS__})
#define COUNTS(...) ((MPI_Count[]){__VA_ARGS__})
#define TYPES(...) ((MPI_Datatype[]){__VA_ARGS__})

static MPI_Datatype made;

static void expect_bounds(MPI_Datatype type, MPI_Count size, MPI_Count lb, MPI_Count extent)
{
    MPI_Count actual[3];

    MPI_Type_size_c(type, &actual[0]);
    MPI_Type_get_extent_c(type, &actual[1], &actual[2]);
    EXPECT_EQUAL(actual[0], size);
    EXPECT_EQUAL(actual[1], lb);
    EXPECT_EQUAL(actual[2], extent);
}

/* `expected` has the integers, the addresses and the large counts, in that order. Frees `made`. */
static void expect_contents(int combiner, int integers, int addresses, int large_counts, const MPI_Count expected[])
{
    int actual_combiner, small[16];
    MPI_Count lengths[4], large[16];
    MPI_Aint places[16];
    MPI_Datatype types[2];

    MPI_Type_get_envelope_c(made, &lengths[0], &lengths[1], &lengths[2], &lengths[3], &actual_combiner);
    EXPECT_EQUAL(actual_combiner, combiner);
    EXPECT(lengths[0] == integers && lengths[1] == addresses && lengths[2] == large_counts);
    if (large_counts)
        MPI_Type_get_contents_c(made, 16, 16, 16, 2, small, places, large, types);
    else
        MPI_Type_get_contents(made, 16, 16, 2, small, places, types);
    for (int i = 0; i < integers; i++) EXPECT_EQUAL(small[i], *expected++);
    for (int i = 0; i < addresses; i++) EXPECT_EQUAL(places[i], *expected++);
    for (int i = 0; i < large_counts; i++) EXPECT_EQUAL(large[i], *expected++);
    EXPECT(types[0] == MPI_INT && lengths[3] == (combiner == MPI_COMBINER_STRUCT ? 2 : 1));
    MPI_Type_free(&made);
    EXPECT(made == MPI_DATATYPE_NULL);
}

static void decoding_gives_back_the_arguments(void)
{
    MPI_Type_dup(MPI_INT, &made);
    expect_contents(MPI_COMBINER_DUP, 0, 0, 0, COUNTS(0));
    MPI_Type_contiguous(5, MPI_INT, &made);
    expect_contents(MPI_COMBINER_CONTIGUOUS, 1, 0, 0, COUNTS(5));
    MPI_Type_vector(2, 3, -4, MPI_INT, &made);
    expect_contents(MPI_COMBINER_VECTOR, 3, 0, 0, COUNTS(2, 3, -4));
    MPI_Type_hvector(2, 3, 40, MPI_INT, &made);
    expect_contents(MPI_COMBINER_HVECTOR, 2, 1, 0, COUNTS(2, 3, 40));
    MPI_Type_indexed(2, INTS(1, 0), INTS(7, 3), MPI_INT, &made);
    expect_contents(MPI_COMBINER_INDEXED, 5, 0, 0, COUNTS(2, 1, 0, 7, 3));
    MPI_Type_hindexed(2, INTS(1, 4), ADDRESSES(8, 16), MPI_INT, &made);
    expect_contents(MPI_COMBINER_HINDEXED, 3, 2, 0, COUNTS(2, 1, 4, 8, 16));
    MPI_Type_create_indexed_block(2, 3, INTS(9, 0), MPI_INT, &made);
    expect_contents(MPI_COMBINER_INDEXED_BLOCK, 4, 0, 0, COUNTS(2, 3, 9, 0));
    MPI_Type_create_hindexed_block(2, 3, ADDRESSES(64, 0), MPI_INT, &made);
    expect_contents(MPI_COMBINER_HINDEXED_BLOCK, 2, 2, 0, COUNTS(2, 3, 64, 0));
    MPI_Type_create_struct(2, INTS(1, 3), ADDRESSES(0, 8), TYPES(MPI_INT, MPI_CHAR), &made);
    expect_contents(MPI_COMBINER_STRUCT, 3, 2, 0, COUNTS(2, 1, 3, 0, 8));
    MPI_Type_create_resized(MPI_INT, -4, 12, &made);
    expect_contents(MPI_COMBINER_RESIZED, 0, 2, 0, COUNTS(-4, 12));
    MPI_Type_create_subarray(2, INTS(8, 9), INTS(3, 4), INTS(1, 2), MPI_ORDER_C, MPI_INT, &made);
    expect_contents(MPI_COMBINER_SUBARRAY, 8, 0, 0, COUNTS(2, 8, 9, 3, 4, 1, 2, MPI_ORDER_C));
    MPI_Type_create_darray(3, 2, 1, INTS(20), INTS(MPI_DISTRIBUTE_CYCLIC), INTS(4), INTS(3), MPI_ORDER_C, MPI_INT,
                           &made);
    expect_contents(MPI_COMBINER_DARRAY, 8, 0, 0, COUNTS(3, 2, 1, 20, MPI_DISTRIBUTE_CYCLIC, 4, 3, MPI_ORDER_C));
}

static void large_forms_decode_as_large_counts(void)
{
    const MPI_Count huge = INT64_C(1) << 33;
    int narrow;

    MPI_Type_create_struct_c(2, COUNTS(huge, 3), COUNTS(8, 0), TYPES(MPI_INT, MPI_CHAR), &made);
    expect_bounds(made, 4 * huge + 3, 0, 4 * huge + 8);
    MPI_Type_size(made, &narrow);
    EXPECT_EQUAL(narrow, MPI_UNDEFINED);
    MPI_Pack_size(1, made, MPI_COMM_SELF, &narrow);
    EXPECT_EQUAL(narrow, MPI_UNDEFINED);
    EXPECT_ERROR(MPI_Type_get_envelope(made, &narrow, &narrow, &narrow, &narrow), MPI_ERR_TYPE);
    expect_contents(MPI_COMBINER_STRUCT, 0, 0, 5, COUNTS(2, huge, 3, 8, 0));
    MPI_Type_create_subarray_c(1, COUNTS(huge), COUNTS(3), COUNTS(5), MPI_ORDER_C, MPI_INT, &made);
    expect_contents(MPI_COMBINER_SUBARRAY, 2, 0, 3, COUNTS(1, MPI_ORDER_C, huge, 3, 5));
    MPI_Type_create_darray_c(3, 2, 1, COUNTS(huge), INTS(MPI_DISTRIBUTE_CYCLIC), INTS(4), INTS(3), MPI_ORDER_C, MPI_INT,
                             &made);
    expect_contents(MPI_COMBINER_DARRAY, 7, 0, 1, COUNTS(3, 2, 1, MPI_DISTRIBUTE_CYCLIC, 4, 3, MPI_ORDER_C, huge));
}

/* The standard's own example. */
static void markers_set_the_bounds(void)
{
    MPI_Datatype marked;
    MPI_Aint lb, ub, extent;

    MPI_Type_struct(3, INTS(1, 1, 1), ADDRESSES(-3, 0, 6), TYPES(MPI_LB, MPI_INT, MPI_UB), &marked);
    MPI_Type_contiguous(2, marked, &made);
    MPI_Type_free(&marked);
    MPI_Type_lb(made, &lb);
    MPI_Type_ub(made, &ub);
    MPI_Type_extent(made, &extent);
    EXPECT(lb == -3 && ub == 15 && extent == 18);
    MPI_Type_get_true_extent(made, &lb, &extent);
    EXPECT(lb == 0 && extent == 13);
    MPI_Type_free(&made);
}

static int count_deletion(MPI_Datatype type, int keyval, void *deletions, void *state)
{
    ++*(int *)deletions;
    return MPI_SUCCESS;
}

static void attributes_last_until_the_last_handle(void)
{
    MPI_Datatype inner, decoded, stale;
    int keyval, deletions = 0;

    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, count_deletion, &keyval, NULL);
    MPI_Type_contiguous(2, MPI_INT, &inner);
    MPI_Type_set_attr(inner, keyval, &deletions);
    MPI_Type_dup(inner, &made);
    MPI_Type_get_contents(made, 0, 0, 1, NULL, NULL, &decoded);
    MPI_Type_free(&decoded);
    EXPECT_EQUAL(deletions, 0);
    stale = inner;
    MPI_Type_free(&inner);
    EXPECT_EQUAL(deletions, 1);
    EXPECT_ERROR(MPI_Type_free(&stale), MPI_ERR_TYPE);
    MPI_Type_free(&made);
    EXPECT_EQUAL(deletions, 2);
    MPI_Type_free_keyval(&keyval);
}

static void expect_name(MPI_Datatype type, const char *expected)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;

    MPI_Type_get_name(type, name, &length);
    EXPECT(!strcmp(name, expected) && length == (int)strlen(expected));
}

static void names(void)
{
    expect_name(MPI_DOUBLE_INT, "MPI_DOUBLE_INT");
    expect_name(MPI_DATATYPE_NULL, "MPI_DATATYPE_NULL");
    MPI_Type_dup(MPI_INT, &made);
    expect_name(made, "");
    MPI_Type_set_name(made, " halo  ");
    expect_name(made, " halo");
    MPI_Type_free(&made);
}

static void kinds_and_pairs_are_predefined(void)
{
    MPI_Datatype again;
    int values[2];

    MPI_Type_create_f90_integer(10, &made);
    expect_bounds(made, 8, 0, 8);
    MPI_Type_create_f90_complex(7, MPI_UNDEFINED, &made);
    expect_bounds(made, 16, 0, 16);
    MPI_Type_create_f90_real(6, 30, &made);
    MPI_Type_create_f90_real(6, 30, &again);
    MPI_Type_get_contents(made, 2, 0, 0, values, NULL, NULL);
    EXPECT(made == again && values[0] == 6 && values[1] == 30);
    EXPECT_ERROR(MPI_Type_free(&made), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Type_create_f90_real(34, 1, &made), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Type_create_f90_integer(39, &made), MPI_ERR_ARG);
    MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &made);
    EXPECT(made == MPI_COMPLEX16);
    EXPECT_ERROR(MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, &made), MPI_ERR_ARG);
    MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &made);
    EXPECT(made == MPI_DOUBLE_INT);
    MPI_Type_get_value_index(MPI_FLOAT, MPI_INT64_T, &made);
    expect_bounds(made, 12, 0, 16);
    MPI_Type_get_value_index(MPI_INT, MPI_FLOAT, &made);
    EXPECT(made == MPI_DATATYPE_NULL);
}

static void packing_from_absolute_addresses(void)
{
    int number = 7, position = 0;
    double real = 2.5;
    char packed[12];
    MPI_Aint places[2];

    MPI_Get_address(&number, &places[0]);
    MPI_Get_address(&real, &places[1]);
    EXPECT_EQUAL(MPI_Aint_add(places[0], MPI_Aint_diff(places[1], places[0])), (MPI_Aint)&real);
    MPI_Type_create_struct(2, INTS(1, 1), places, TYPES(MPI_INT, MPI_DOUBLE), &made);
    EXPECT_ERROR(MPI_Pack(MPI_BOTTOM, 1, made, packed, 12, &position, MPI_COMM_SELF), MPI_ERR_TYPE);
    MPI_Type_commit(&made);
    EXPECT_ERROR(MPI_Pack(MPI_BOTTOM, 1, made, packed, 11, &position, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
    MPI_Pack(MPI_BOTTOM, 1, made, packed, 12, &position, MPI_COMM_SELF);
    EXPECT_EQUAL(position, 12);
    real = number = position = 0;
    MPI_Unpack(packed, 12, &position, &number, 1, MPI_INT, MPI_COMM_SELF);
    MPI_Unpack(packed, 12, &position, &real, 1, MPI_DOUBLE, MPI_COMM_SELF);
    EXPECT(number == 7 && real == 2.5);
    EXPECT_ERROR(MPI_Unpack(packed, 12, &position, &number, 1, MPI_INT, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
    MPI_Type_free(&made);
}

/* `compared` leaves out a long double's padding. */
static void expect_external(MPI_Datatype type, const void *value, size_t compared, const char *expected, MPI_Aint bytes)
{
    char packed[32], back[32];
    MPI_Aint size, position = 0;

    MPI_Pack_external_size("external32", 1, type, &size);
    MPI_Pack_external("external32", value, 1, type, packed, sizeof packed, &position);
    EXPECT(size == bytes && position == bytes && !memcmp(packed, expected, bytes));
    position = 0;
    memset(back, 0x55, sizeof back);
    MPI_Unpack_external("external32", packed, bytes, &position, back, 1, type);
    EXPECT(!memcmp(back, value, compared));
}

static void external32_has_the_standards_bytes(void)
{
    expect_external(MPI_INT, &(int){0x01020304}, 4, "\1\2\3\4", 4);
    expect_external(MPI_LONG, &(long){-2}, 8, "\xff\xff\xff\xfe", 4);
    expect_external(MPI_UNSIGNED_LONG, &(unsigned long){0xfffffffe}, 8, "\xff\xff\xff\xfe", 4);
    expect_external(MPI_WCHAR, &(wchar_t){0x8a9e}, 4, "\x8a\x9e", 2);
    expect_external(MPI_C_FLOAT_COMPLEX, (float[]){1, -2}, 8, "\x3f\x80\0\0\xc0\0\0\0", 8);
    expect_external(MPI_LONG_INT, (int[]){1, 0, 2, 0}, 12, "\0\0\0\1\0\0\0\2", 8);
    expect_external(MPI_LONG_DOUBLE, &(long double){-1.5L}, 10, "\xbf\xff\x80\0\0\0\0\0\0\0\0\0\0\0\0\0", 16);
    EXPECT_ERROR(MPI_Pack_external_size("xdr", 1, MPI_INT, &(MPI_Aint){0}), MPI_ERR_UNSUPPORTED_DATAREP);
}

static void bad_arguments_are_refused(void)
{
    EXPECT_ERROR(MPI_Type_contiguous(-1, MPI_INT, &made), MPI_ERR_COUNT);
    EXPECT_ERROR(MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &made), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Type_contiguous_c(INT64_MAX / 2, MPI_INT, &made), MPI_ERR_VALUE_TOO_LARGE);
    EXPECT_ERROR(MPI_Type_vector_c(2, 1, INT64_MAX, MPI_INT, &made), MPI_ERR_VALUE_TOO_LARGE);
    EXPECT_ERROR(MPI_Type_create_resized_c(MPI_INT, INT64_MAX, 1, &made), MPI_ERR_VALUE_TOO_LARGE);
    EXPECT_ERROR(MPI_Type_vector(1, -1, 1, MPI_INT, &made), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Type_indexed(2, INTS(1, -1), INTS(0, 1), MPI_INT, &made), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Type_indexed(1, INTS(1), NULL, MPI_INT, &made), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Type_struct(1, INTS(1), ADDRESSES(0), TYPES(MPI_DATATYPE_NULL), &made), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Type_create_subarray(1, INTS(4), INTS(3), INTS(2), MPI_ORDER_C, MPI_INT, &made), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Type_create_subarray(1, INTS(4), INTS(3), INTS(0), 0, MPI_INT, &made), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Type_create_darray(2, 0, 1, INTS(9), INTS(MPI_DISTRIBUTE_BLOCK), INTS(4), INTS(2), MPI_ORDER_C,
                                        MPI_INT, &made),
                 MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Type_create_darray(3, 0, 1, INTS(9), INTS(MPI_DISTRIBUTE_BLOCK), INTS(5), INTS(2), MPI_ORDER_C,
                                        MPI_INT, &made),
                 MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Type_free(&(MPI_Datatype){MPI_INT}), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Type_get_contents(MPI_2INT, 0, 0, 0, NULL, NULL, NULL), MPI_ERR_TYPE);
    MPI_Type_vector(1, 1, 1, MPI_INT, &made);
    EXPECT_ERROR(MPI_Type_get_contents(made, 2, 0, 1, INTS(0, 0), NULL, TYPES(NULL)), MPI_ERR_ARG);
    MPI_Type_free(&made);
}

/* Each level adds a byte and a gap, so the layout is as deep as the type. */
static void nesting_works_up_to_its_limit(void)
{
    enum { LIMIT = 8192 };
    static char sparse[2 * LIMIT], packed[LIMIT];
    MPI_Datatype deeper;
    int position = 0;

    MPI_Type_dup(MPI_CHAR, &made);
    for (int depth = 1; depth < LIMIT; depth++) {
        MPI_Type_create_struct(2, INTS(1, 1), ADDRESSES(0, 2), TYPES(MPI_CHAR, made), &deeper);
        MPI_Type_free(&made);
        made = deeper;
        sparse[2 * depth] = (char)depth;
    }
    EXPECT_ERROR(MPI_Type_dup(made, &deeper), MPI_ERR_TYPE);
    MPI_Type_commit(&made);
    MPI_Pack(sparse, 1, made, packed, LIMIT, &position, MPI_COMM_SELF);
    for (int i = 0; i < LIMIT; i++) EXPECT_EQUAL(packed[i], (char)i);
    MPI_Type_free(&made);
}

static void errors_return(void)
{
    EXPECT_EQUAL(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN), MPI_SUCCESS);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(decoding_gives_back_the_arguments), CASE(markers_set_the_bounds), CASE(names),
          CASE(errors_return), CASE(large_forms_decode_as_large_counts), CASE(attributes_last_until_the_last_handle),
          CASE(kinds_and_pairs_are_predefined), CASE(packing_from_absolute_addresses),
          CASE(external32_has_the_standards_bytes), CASE(bad_arguments_are_refused),
          CASE(nesting_works_up_to_its_limit))
