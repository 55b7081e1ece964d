/* external32, and representations of the user's. */
#include "support.h"

#include <stdint.h>
#include <string.h>

static void expect_bytes(MPI_File file, const void *expected, int length)
{
    char found[100];
    MPI_Status status;

    MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
    MPI_File_read_at(file, 0, found, sizeof found, MPI_BYTE, &status);
    EXPECT_EQUAL(count_of(&status, MPI_BYTE), length);
    EXPECT(!memcmp(found, expected, length));
}

static MPI_Aint extent_in(MPI_File file, MPI_Datatype type)
{
    MPI_Aint extent;

    MPI_File_get_type_extent(file, type, &extent);
    return extent;
}

/* A long has four bytes in external32. */
static void extents_scale_and_bytes_do_not(void)
{
    MPI_File file = open_scratch(scratch_name(), MPI_INFO_NULL);
    long values[] = {-2, 0x01020304}, found[2];
    MPI_Datatype by_extents, by_bytes;

    MPI_Type_vector(2, 1, 2, MPI_LONG, &by_extents);
    MPI_Type_create_hvector(2, 1, 16, MPI_LONG, &by_bytes);
    MPI_Type_commit(&by_extents);
    EXPECT_EQUAL(extent_in(file, by_extents), 3 * sizeof(long));
    MPI_File_set_view(file, 1, MPI_LONG, by_extents, "external32", MPI_INFO_NULL);
    EXPECT_EQUAL(extent_in(file, by_extents), 12);
    EXPECT_EQUAL(extent_in(file, by_bytes), 20);
    MPI_File_write_all(file, values, 2, MPI_LONG, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 0, found, 2, MPI_LONG, MPI_STATUS_IGNORE);
    EXPECT(!memcmp(found, values, sizeof found));
    expect_bytes(file, "\0\xff\xff\xff\xfe\0\0\0\0\1\2\3\4", 13);
    MPI_Type_free(&by_extents);
    MPI_Type_free(&by_bytes);
    MPI_File_close(&file);
}

static void file_ends_inside_a_structure(void)
{
    struct {
        double value;
        int index;
    } pairs[2] = {{1, 7}, {-2, 9}}, found[2] = {{0, 0}, {0, 55}};
    MPI_File file = open_scratch(scratch_name(), MPI_INFO_NULL);
    MPI_Status status;
    int elements;

    MPI_File_set_view(file, 0, MPI_DOUBLE_INT, MPI_DOUBLE_INT, "external32", MPI_INFO_NULL);
    MPI_File_write_all(file, pairs, 2, MPI_DOUBLE_INT, MPI_STATUS_IGNORE);
    MPI_File_set_size(file, 22);
    MPI_File_read_at_all(file, 0, found, 2, MPI_DOUBLE_INT, &status);
    MPI_Get_elements(&status, MPI_DOUBLE_INT, &elements);
    EXPECT_EQUAL(elements, 3);
    EXPECT(found[0].value == 1 && found[0].index == 7 && found[1].value == -2 && found[1].index == 55);
    expect_bytes(file, "\x3f\xf0\0\0\0\0\0\0\0\0\0\7\xc0\0\0\0\0\0\0\0\0\0", 22);
    MPI_File_close(&file);
}

/* The user's representation keeps an int in one byte, and refuses larger ones. */
static int tiny_extent(MPI_Datatype type, MPI_Aint *extent, void *calls)
{
    *extent = type == MPI_INT ? 1 : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

static int tiny_read_large(void *memory, MPI_Datatype type, MPI_Count count, void *stored, MPI_Offset position,
                           void *calls)
{
    int size;

    MPI_Type_size(type, &size);
    EXPECT_EQUAL(size, 2 * sizeof(int));
    ++*(int *)calls;
    for (MPI_Count i = 0; i < count; i++) ((int *)memory)[position + i] = ((uint8_t *)stored)[i];
    return MPI_SUCCESS;
}

static int tiny_write_large(void *memory, MPI_Datatype type, MPI_Count count, void *stored, MPI_Offset position,
                            void *calls)
{
    ++*(int *)calls;
    for (MPI_Count i = 0; i < count; i++) {
        if (((int *)memory)[position + i] > UINT8_MAX) return MPI_ERR_OTHER;
        ((uint8_t *)stored)[i] = ((int *)memory)[position + i];
    }
    return MPI_SUCCESS;
}

static int tiny_read(void *memory, MPI_Datatype type, int count, void *stored, MPI_Offset position, void *calls)
{
    return tiny_read_large(memory, type, count, stored, position, calls);
}

static int tiny_write(void *memory, MPI_Datatype type, int count, void *stored, MPI_Offset position, void *calls)
{
    return tiny_write_large(memory, type, count, stored, position, calls);
}

static void use_tiny(const char *name, const int *calls)
{
    int values[4], found[6] = {0}, elements;
    MPI_File file = open_scratch(scratch_name(), MPI_INFO_NULL);
    MPI_Datatype two;
    MPI_Status status;
    char expected[100];

    MPI_Type_contiguous(2, MPI_INT, &two);
    MPI_Type_commit(&two);
    for (int i = 0; i < 4; i++) values[i] = i * world_size + world_rank;
    for (int i = 0; i < 4 * world_size; i++) expected[i] = (char)i;
    set_cyclic_view(file, 1, name);
    EXPECT_EQUAL(extent_in(file, two), 2);
    MPI_File_write_all(file, values, 2, two, &status);
    EXPECT_EQUAL(count_of(&status, two), 2);
    MPI_File_read_at_all(file, 1, found, 3, two, &status);
    MPI_Get_elements(&status, two, &elements);
    EXPECT(elements == 3 && !memcmp(found, values + 1, 3 * sizeof(int)) && !found[3] && *calls == 2);
    expect_bytes(file, expected, 4 * world_size);

    set_cyclic_view(file, 1, name);
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    values[3] = world_rank ? 0 : 1000;
    EXPECT_ERROR(MPI_File_write_all(file, values, 2, two, &status), MPI_ERR_CONVERSION);
    EXPECT_ERROR(MPI_File_set_view(file, 0, MPI_FLOAT, MPI_FLOAT, name, MPI_INFO_NULL), MPI_ERR_CONVERSION);
    MPI_Type_free(&two);
    MPI_File_close(&file);
}

static void users_conversions(void)
{
    static int calls, large_calls;

    EXPECT_ERROR(MPI_Register_datarep("tiny", tiny_read, tiny_write, tiny_extent, &calls), MPI_SUCCESS);
    MPI_Register_datarep_c("large", tiny_read_large, tiny_write_large, tiny_extent, &large_calls);
    EXPECT_ERROR(MPI_Register_datarep("tiny", tiny_read, tiny_write, tiny_extent, NULL), MPI_ERR_DUP_DATAREP);
    EXPECT_ERROR(MPI_Register_datarep("native", tiny_read, tiny_write, tiny_extent, NULL), MPI_ERR_DUP_DATAREP);
    EXPECT_ERROR(MPI_Register_datarep("none", tiny_read, tiny_write, NULL, NULL), MPI_ERR_ARG);
    use_tiny("tiny", &calls);
    use_tiny("large", &large_calls);
}

static int native_extent(MPI_Datatype type, MPI_Aint *extent, void *unused)
{
    return MPI_Type_get_extent(type, &(MPI_Aint){0}, extent);
}

static void no_conversion_functions(void)
{
    MPI_File file = open_scratch(scratch_name(), MPI_INFO_NULL);
    int value = 0x11223344;

    MPI_Register_datarep("as it is", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, native_extent, NULL);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "as it is", MPI_INFO_NULL);
    MPI_File_write(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE);
    expect_bytes(file, &value, sizeof value);
    MPI_File_close(&file);
}

TEST_MAIN(MPI_THREAD_MULTIPLE, CASE(extents_scale_and_bytes_do_not), CASE(file_ends_inside_a_structure),
          CASE(users_conversions), CASE(no_conversion_functions))
