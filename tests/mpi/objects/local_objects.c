/* What needs no messages: errors, info objects, attributes, groups and the environment. */
#include "membership.h"

#include <stdint.h>

static void return_errors(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

static const char *text_of(int code)
{
    static char text[MPI_MAX_ERROR_STRING];
    int length;

    MPI_Error_string(code, text, &length);
    EXPECT_EQUAL(length, (int)strlen(text));
    return text;
}

static void the_world_stands_in_until_self_has_a_handler(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPI_Group_size(MPI_GROUP_NULL, &(int){0}), MPI_ERR_GROUP);
}

static void errors_tell_their_story(void)
{
    MPI_Comm comm;

    return_errors();
    EXPECT_TEXT(text_of(MPI_Comm_split(MPI_COMM_SELF, -5, 0, &comm)),
                "MPI_Comm_split: color is -5, and may not be negative (MPI_ERR_ARG)");
    EXPECT_TEXT(text_of(MPI_ERR_RANK), "invalid rank (MPI_ERR_RANK)");
    for (int error_class = MPI_SUCCESS; error_class <= MPI_ERR_ABI; error_class++) {
        EXPECT_EQUAL(class_of(error_class), error_class);
        EXPECT(strstr(text_of(error_class), "(MPI_"));
    }
    EXPECT_ERROR(MPI_Error_class(-1, &(int){0}), MPI_ERR_ARG);
}

static int predefined_attribute(int keyval)
{
    int *value, found;

    MPI_Comm_get_attr(MPI_COMM_WORLD, keyval, &value, &found);
    EXPECT(found);
    return *value;
}

static void error_codes_come_and_go(void)
{
    int error_class, code;

    return_errors();
    MPI_Add_error_class(&error_class);
    MPI_Add_error_code(error_class, &code);
    EXPECT_EQUAL(class_of(code), error_class);
    EXPECT_EQUAL(predefined_attribute(MPI_LASTUSEDCODE), error_class);
    EXPECT_TEXT(text_of(code), "");
    MPI_Add_error_string(code, "100%s mine");
    EXPECT_TEXT(text_of(code), "100%s mine");

    EXPECT_ERROR(MPI_Add_error_string(MPI_ERR_ARG, "no"), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Remove_error_class(error_class), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Remove_error_code(code), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Remove_error_string(code), MPI_SUCCESS);
    EXPECT_ERROR(MPI_Remove_error_code(code), MPI_SUCCESS);
    EXPECT_ERROR(MPI_Remove_error_class(error_class), MPI_SUCCESS);
    EXPECT_EQUAL(predefined_attribute(MPI_LASTUSEDCODE), MPI_ERR_LASTCODE);
}

static MPI_Comm handled_comm;
static int handled_class;

static void note_error(MPI_Comm *comm, int *code, ...)
{
    handled_comm = *comm;
    handled_class = class_of(*code);
    if (handled_class == MPI_ERR_INFO) *code = MPI_SUCCESS;
}

static void handlers_are_inherited_and_outlive_their_handles(void)
{
    MPI_Errhandler handler;
    MPI_Comm child;

    return_errors();
    MPI_Comm_create_errhandler(note_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    EXPECT_ERROR(MPI_File_set_errhandler(MPI_FILE_NULL, handler), MPI_ERR_ERRHANDLER);
    MPI_Errhandler_free(&handler);
    MPI_Comm_dup(MPI_COMM_SELF, &child);

    EXPECT_ERROR(MPI_Comm_remote_size(child, &(int){0}), MPI_ERR_COMM);
    EXPECT(handled_comm == child && handled_class == MPI_ERR_COMM);
    EXPECT_ERROR(MPI_Group_size(MPI_GROUP_NULL, &(int){0}), MPI_ERR_GROUP);
    EXPECT(handled_comm == MPI_COMM_SELF && handled_class == MPI_ERR_GROUP);
    EXPECT_ERROR(MPI_Info_get_nkeys(MPI_INFO_NULL, &(int){0}), MPI_SUCCESS);
    EXPECT_ERROR(MPI_Comm_call_errhandler(child, MPI_ERR_IO), MPI_SUCCESS);
    EXPECT(handled_comm == child && handled_class == MPI_ERR_IO);
    MPI_Comm_free(&child);

    MPI_File_get_errhandler(MPI_FILE_NULL, &handler);
    EXPECT(handler == MPI_ERRORS_RETURN);
    MPI_Errhandler_free(&handler);
}

static void info_keeps_order_and_respects_buffers(void)
{
    char key[MPI_MAX_INFO_KEY + 1] = "", value[] = "#####";
    int count, capacity = 3, found;
    MPI_Info info = info_with("first", "1"), copy;

    return_errors();
    MPI_Info_set(info, "second", "2");
    MPI_Info_set(info, "third", "three");
    MPI_Info_set(info, "second", "two");
    MPI_Info_delete(info, "first");
    MPI_Info_dup(info, &copy);
    MPI_Info_free(&info);
    MPI_Info_get_nkeys(copy, &count);
    MPI_Info_get_nthkey(copy, 0, key);
    EXPECT_EQUAL(count, 2);
    EXPECT_TEXT(value_of(copy, key), "two");
    MPI_Info_get_string(copy, "third", &capacity, value, &found);
    EXPECT(found && capacity == 6 && !memcmp(value, "th\0##", 5));

    EXPECT_ERROR(MPI_Info_delete(copy, "first"), MPI_ERR_INFO_NOKEY);
    EXPECT_ERROR(MPI_Info_get_nthkey(copy, 2, key), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Info_set(copy, memset(key, 'k', MPI_MAX_INFO_KEY), "v"), MPI_ERR_INFO_KEY);
    MPI_Info_free(&copy);
}

static void the_environment_is_described(void)
{
    MPI_Info info;

    EXPECT(strstr(value_of(MPI_INFO_ENV, "command"), "local_objects"));
    EXPECT_TEXT(value_of(MPI_INFO_ENV, "thread_level"), "MPI_THREAD_FUNNELED");
    MPI_Info_create_env(3, (char *[]){"solver", "-n", "4", NULL}, &info);
    EXPECT_TEXT(value_of(info, "argv"), "-n 4");
    MPI_Info_free(&info);
    MPI_Get_hw_resource_info(&info);
    EXPECT_TEXT(value_of(info, "hwloc://Machine"), "true");
    MPI_Info_free(&info);
    EXPECT_EQUAL(predefined_attribute(MPI_TAG_UB), INT32_MAX);
    EXPECT_EQUAL(predefined_attribute(MPI_APPNUM), 0);
    EXPECT(MPI_Wtick() > 0 && MPI_Wtick() < 1);
}

static void the_abi_is_described(void)
{
    int truth, falsehood, is_set;
    MPI_Info info;

    return_errors();
    MPI_Abi_get_info(&info);
    EXPECT_TEXT(value_of(info, "mpi_count_size"), "8");
    MPI_Info_free(&info);
    MPI_Abi_get_fortran_info(&info);
    EXPECT_TEXT(value_of(info, "mpi_integer_size"), "4");
    EXPECT_ERROR(MPI_Abi_set_fortran_info(info), MPI_SUCCESS);
    EXPECT_ERROR(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
    MPI_Info_free(&info);
    MPI_Abi_get_fortran_booleans(sizeof truth, &truth, &falsehood, &is_set);
    EXPECT(is_set && truth == 1 && falsehood == 0);
    EXPECT_ERROR(MPI_Abi_set_fortran_booleans(sizeof truth, &(int){-1}, &falsehood), MPI_ERR_ABI);
    EXPECT_ERROR(MPI_Abi_set_fortran_booleans(sizeof truth, &truth, &falsehood), MPI_SUCCESS);
}

static void memory_is_aligned_as_asked(void)
{
    MPI_Info info = info_with("mpi_minimum_memory_alignment", " 64K ");
    void *memory;

    return_errors();
    MPI_Alloc_mem(10, info, &memory);
    EXPECT_EQUAL((uintptr_t)memory % 65536, 0);
    MPI_Free_mem(memory);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "100");
    EXPECT_ERROR(MPI_Alloc_mem(10, info, &memory), MPI_ERR_INFO_VALUE);
    EXPECT_ERROR(MPI_Alloc_mem(-1, MPI_INFO_NULL, &memory), MPI_ERR_SIZE);
    MPI_Info_free(&info);
}

static intptr_t deletions; /* the values, as decimal digits */
static int callback_result;

static int copy_plus_one(MPI_Comm comm, int keyval, void *state, void *in, void *out, int *flag)
{
    *(intptr_t *)out = (intptr_t)in + 1;
    *flag = true;
    return callback_result;
}

static int note_deletion(MPI_Comm comm, int keyval, void *value, void *state)
{
    deletions = deletions * 10 + (intptr_t)value;
    return callback_result;
}

static void attributes_are_copied_and_deleted_in_order(void)
{
    MPI_Comm_copy_attr_function *copiers[] = {copy_plus_one, MPI_COMM_NULL_COPY_FN, MPI_COMM_DUP_FN};
    MPI_Comm comm, copy;

    return_errors();
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    for (intptr_t i = 0; i < 3; i++) {
        int keyval;
        MPI_Comm_create_keyval(copiers[i], note_deletion, &keyval, NULL);
        MPI_Comm_set_attr(comm, keyval, (void *)(2 * i + 1));
        EXPECT_ERROR(MPI_Type_set_attr(MPI_INT, keyval, NULL), MPI_ERR_KEYVAL);
        MPI_Comm_free_keyval(&keyval);
    }
    MPI_Comm_dup(comm, &copy);
    MPI_Comm_free(&copy);
    EXPECT_EQUAL(deletions, 52);

    callback_result = MPI_ERR_IO;
    EXPECT_ERROR(MPI_Comm_dup(comm, &copy), MPI_ERR_IO);
    EXPECT_ERROR(MPI_Comm_free(&comm), MPI_ERR_IO);
    EXPECT(copy == MPI_COMM_NULL && comm != MPI_COMM_NULL);
    deletions = callback_result = 0;
    MPI_Comm_free(&comm);
    EXPECT_EQUAL(deletions, 531);
    EXPECT_ERROR(MPI_Comm_set_attr(MPI_COMM_WORLD, MPI_TAG_UB, NULL), MPI_ERR_KEYVAL);
}

static void groups_select_and_refuse(void)
{
    MPI_Group world, reversed, rest, group;
    int last = world_size - 1, ranks[2], result;

    return_errors();
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_range_incl(world, 1, (int[][3]){{last, 0, -1}}, &reversed);
    MPI_Group_translate_ranks(reversed, 2, (int[]){0, MPI_PROC_NULL}, world, ranks);
    EXPECT(ranks[0] == last && ranks[1] == MPI_PROC_NULL);
    MPI_Group_compare(world, reversed, &result);
    EXPECT_EQUAL(result, MPI_SIMILAR);
    MPI_Group_excl(world, 1, (int[]){0}, &rest);
    MPI_Group_rank(rest, &result);
    EXPECT_EQUAL(result, world_rank ? world_rank - 1 : MPI_UNDEFINED);
    MPI_Group_difference(rest, reversed, &group);
    EXPECT(group == MPI_GROUP_EMPTY);
    MPI_Group_free(&group);

    EXPECT_ERROR(MPI_Group_incl(world, 2, (int[]){0, 0}, &group), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Group_excl(world, 1, &world_size, &group), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Group_range_incl(world, 1, (int[][3]){{0, last, 0}}, &group), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Group_range_excl(world, 1, (int[][3]){{0, INT32_MAX, 1}}, &group), MPI_ERR_RANK);
    MPI_Group_free(&rest);
    MPI_Group_free(&reversed);
    MPI_Group_free(&world);
}

TEST_MAIN(MPI_THREAD_FUNNELED, CASE(the_world_stands_in_until_self_has_a_handler), CASE(errors_tell_their_story),
          CASE(error_codes_come_and_go), CASE(handlers_are_inherited_and_outlive_their_handles),
          CASE(info_keeps_order_and_respects_buffers), CASE(the_environment_is_described), CASE(the_abi_is_described),
          CASE(memory_is_aligned_as_asked), CASE(attributes_are_copied_and_deleted_in_order),
          CASE(groups_select_and_refuse))
