/* What each language reads of an attribute that another has set. */
#include "object/attribute.h"
#include "support/unit.h"

#include <mpi.h>

static struct object owner = {.kind = OBJECT_COMM, .references = 1};
static MPI_Aint deleted;

static void *stored_and_read(enum language writer, intptr_t value, enum language reader, struct attribute **list)
{
    int keyval = keyval_create(OBJECT_COMM, &(struct attribute_callbacks){0}), found;
    void *result = NULL;

    attribute_set(&owner, list, keyval, (void *)value);
    attribute_set_language(*list, keyval, writer);
    attribute_get(&owner, *list, keyval, reader, &result, &found);
    keyval_free(OBJECT_COMM, keyval);
    return result;
}

static void c_reads_fortran_through_a_pointer(void)
{
    struct attribute *list = NULL;
    const intptr_t wide = INT64_C(1) << 40;

    CU_ASSERT_EQUAL(*(MPI_Aint *)stored_and_read(LANGUAGE_FORTRAN, wide, LANGUAGE_C, &list), wide);
    CU_ASSERT_EQUAL(*(int *)stored_and_read(LANGUAGE_FORTRAN_MPI1, -7, LANGUAGE_C, &list), -7);
    CU_ASSERT_EQUAL((intptr_t)stored_and_read(LANGUAGE_FORTRAN_MPI1, -7, LANGUAGE_FORTRAN, &list), -7);
    CU_ASSERT_EQUAL((intptr_t)stored_and_read(LANGUAGE_C, wide, LANGUAGE_FORTRAN, &list), wide);
    CU_ASSERT_EQUAL(attributes_delete_all(&owner, &list), MPI_SUCCESS);
}

static void add_state(int *handle, int *keyval, MPI_Aint *state, MPI_Aint *in, MPI_Aint *out, int *flag, int *err)
{
    *out = *in + *state;
    *flag = true;
    *err = MPI_SUCCESS;
}

static void note_deletion(int *handle, int *keyval, MPI_Aint *value, MPI_Aint *state, int *err)
{
    deleted = *value;
    *err = MPI_SUCCESS;
}

static void fortran_callbacks_take_addresses(void)
{
    struct attribute_callbacks callbacks = {LANGUAGE_C, (void (*)(void))add_state, (void (*)(void))note_deletion,
                                            (void *)5};
    struct attribute *original = NULL, *copy = NULL;
    int keyval = keyval_create(OBJECT_COMM, &callbacks);

    keyval_set_language(keyval, LANGUAGE_FORTRAN);
    attribute_set(&owner, &original, keyval, (void *)100);
    attribute_set_language(original, keyval, LANGUAGE_FORTRAN);
    CU_ASSERT_EQUAL(attributes_copy(&owner, original, &copy), MPI_SUCCESS);
    attributes_delete_all(&owner, &copy);
    CU_ASSERT_EQUAL(deleted, 105);
    attributes_delete_all(&owner, &original);
    CU_ASSERT_EQUAL(deleted, 100);
    keyval_free(OBJECT_COMM, keyval);
}

UNIT_TESTS(UNIT(c_reads_fortran_through_a_pointer), UNIT(fortran_callbacks_take_addresses))
