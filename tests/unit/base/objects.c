#include "base/error.h"
#include "base/object.h"
#include "support/unit.h"

static int destroyed;

static void count_destruction(struct object *object)
{
    destroyed++;
}

static void handles_name_live_objects_of_their_kind(void)
{
    struct object group;

    object_init(&group, OBJECT_GROUP, count_destruction);
    CU_ASSERT_PTR_EQUAL(object_of(object_handle(&group), OBJECT_GROUP), &group);
    CU_ASSERT_PTR_NULL(object_of(&group, OBJECT_COMM));
    CU_ASSERT_PTR_NULL(object_of(MPI_GROUP_NULL, OBJECT_GROUP));

    object_release(object_retain(&group));
    CU_ASSERT_EQUAL(destroyed, 0);
    object_release(&group);
    CU_ASSERT_EQUAL(destroyed, 1);
    CU_ASSERT_PTR_NULL(object_of(&group, OBJECT_GROUP));
}

static void integers_are_reused(void)
{
    struct object first, second;

    object_init(&first, OBJECT_INFO, count_destruction);
    int integer = object_handle_to_integer(&first);
    CU_ASSERT_PTR_EQUAL(object_handle_from_integer(integer), &first);
    object_release(&first);
    CU_ASSERT_PTR_NULL(object_handle_from_integer(integer));
    CU_ASSERT_PTR_NULL(object_handle_from_integer(-7));

    object_init(&second, OBJECT_OP, count_destruction);
    CU_ASSERT_EQUAL(object_handle_to_integer(&second), integer);
    object_release(&second);
}

static void an_error_keeps_its_class_after_its_story(void)
{
    int err = error_add_context(error_new(MPI_ERR_TAG, "tag is %d", -5), "MPI_Send");

    CU_ASSERT_STRING_EQUAL(error_story(err), "MPI_Send: tag is -5");
    for (int i = 0; i < 1000; i++) CU_ASSERT(error_new(MPI_ERR_ABI, "another") < MPI_ERR_LASTCODE);
    CU_ASSERT_PTR_NULL(error_story(err));
    CU_ASSERT_EQUAL(error_class_of(err), MPI_ERR_TAG);
}

UNIT_TESTS(UNIT(handles_name_live_objects_of_their_kind), UNIT(integers_are_reused),
           UNIT(an_error_keeps_its_class_after_its_story))
