/* Attributes of communicators, datatypes and windows. */
#include "api/check.h"
#include "api/error_codes.h"
#include "api/languages.h"
#include "rma/attribute.h"
#include "runtime/runtime.h"

#include <limits.h>

struct owner {
    struct object *object;
    struct attribute **attributes;
};

static int check_owner(enum object_kind kind, const void *handle, struct owner *owner)
{
    const char *argument = kind == OBJECT_COMM ? "comm" : kind == OBJECT_WIN ? "win" : "datatype";
    int err = check_handle(handle, kind, argument, &owner->object);

    if (err) return err;
    owner->attributes = kind == OBJECT_DATATYPE ? &((struct datatype *)owner->object)->attributes
                                                : &((struct holder *)owner->object)->attributes;
    return MPI_SUCCESS;
}

static int create_keyval(enum object_kind kind, void (*copy)(void), void (*delete)(void), int *keyval,
                         void *extra_state)
{
    *keyval = keyval_create(kind, &(struct attribute_callbacks){LANGUAGE_C, copy, delete, extra_state});
    return MPI_SUCCESS;
}

static int free_keyval(enum object_kind kind, int *keyval)
{
    int err = keyval_free(kind, *keyval);

    if (!err) *keyval = MPI_KEYVAL_INVALID;
    return err;
}

static int set_attribute(enum object_kind kind, const void *handle, int keyval, void *value)
{
    struct owner owner;
    int err = check_owner(kind, handle, &owner);

    return err ? err : attribute_set(owner.object, owner.attributes, keyval, value);
}

int mark_attribute(enum object_kind kind, enum language language, const void *handle, int keyval)
{
    struct owner owner;
    int err = check_owner(kind, handle, &owner);

    if (!err) attribute_set_language(*owner.attributes, keyval, language);
    return err;
}

/* Every communicator has these. */
static bool comm_predefined_attribute(int keyval, void **value)
{
    static int tag_bound = INT_MAX, host = MPI_PROC_NULL, io = MPI_ANY_SOURCE, clock_is_global = false;

    switch (keyval) {
    case MPI_TAG_UB: *value = &tag_bound; break;
    case MPI_HOST: *value = &host; break;
    case MPI_IO: *value = &io; break;
    case MPI_WTIME_IS_GLOBAL: *value = &clock_is_global; break;
    case MPI_APPNUM: *value = &job.app_number; break;
    case MPI_UNIVERSE_SIZE: *value = &job.universe_size; break;
    case MPI_LASTUSEDCODE: *value = &error_last_used_class; break;
    default: return false;
    }
    return true;
}

/* C reads a predefined attribute through a pointer, and Fortran gets what that points to. */
static void *predefined_for_fortran(int keyval, void *value)
{
    if (keyval == MPI_WIN_BASE) return value;
    return (void *)(keyval == MPI_WIN_SIZE ? *(MPI_Aint *)value : *(int *)value);
}

int get_attribute(enum object_kind kind, enum language language, const void *handle, int keyval, void **value,
                  int *flag)
{
    struct owner owner;
    int err = check_owner(kind, handle, &owner);

    if (!err) err = check_not_null(value, "attribute_val");
    if (err) return err;
    *flag = false;
    if (kind == OBJECT_COMM && keyval == MPI_UNIVERSE_SIZE && !job.universe_size) return MPI_SUCCESS;
    *flag = kind == OBJECT_COMM
                ? comm_predefined_attribute(keyval, value)
                : kind == OBJECT_WIN && window_predefined_attribute((struct holder *)owner.object, keyval, value);
    if (!*flag) return attribute_get(owner.object, *owner.attributes, keyval, language, value, flag);
    if (language != LANGUAGE_C) *value = predefined_for_fortran(keyval, *value);
    return MPI_SUCCESS;
}

static int delete_attribute(enum object_kind kind, const void *handle, int keyval)
{
    struct owner owner;
    int err = check_owner(kind, handle, &owner);

    return err ? err : attribute_delete(owner.object, owner.attributes, keyval);
}

int api_comm_create_keyval(MPI_Comm_copy_attr_function *copy, MPI_Comm_delete_attr_function *delete, int *keyval,
                           void *extra_state)
{
    return create_keyval(OBJECT_COMM, (void (*)(void))copy, (void (*)(void)) delete, keyval, extra_state);
}

int api_comm_free_keyval(int *keyval)
{
    return free_keyval(OBJECT_COMM, keyval);
}

int api_comm_set_attr(MPI_Comm comm, int keyval, void *value)
{
    return set_attribute(OBJECT_COMM, comm, keyval, value);
}

int api_comm_get_attr(MPI_Comm comm, int keyval, void *value, int *flag)
{
    return get_attribute(OBJECT_COMM, LANGUAGE_C, comm, keyval, value, flag);
}

int api_comm_delete_attr(MPI_Comm comm, int keyval)
{
    return delete_attribute(OBJECT_COMM, comm, keyval);
}

int api_type_create_keyval(MPI_Type_copy_attr_function *copy, MPI_Type_delete_attr_function *delete, int *keyval,
                           void *extra_state)
{
    return create_keyval(OBJECT_DATATYPE, (void (*)(void))copy, (void (*)(void)) delete, keyval, extra_state);
}

int api_type_free_keyval(int *keyval)
{
    return free_keyval(OBJECT_DATATYPE, keyval);
}

int api_type_set_attr(MPI_Datatype type, int keyval, void *value)
{
    return set_attribute(OBJECT_DATATYPE, type, keyval, value);
}

int api_type_get_attr(MPI_Datatype type, int keyval, void *value, int *flag)
{
    return get_attribute(OBJECT_DATATYPE, LANGUAGE_C, type, keyval, value, flag);
}

int api_type_delete_attr(MPI_Datatype type, int keyval)
{
    return delete_attribute(OBJECT_DATATYPE, type, keyval);
}

int api_win_create_keyval(MPI_Win_copy_attr_function *copy, MPI_Win_delete_attr_function *delete, int *keyval,
                          void *extra_state)
{
    return create_keyval(OBJECT_WIN, (void (*)(void))copy, (void (*)(void)) delete, keyval, extra_state);
}

int api_win_free_keyval(int *keyval)
{
    return free_keyval(OBJECT_WIN, keyval);
}

int api_win_set_attr(MPI_Win win, int keyval, void *value)
{
    return set_attribute(OBJECT_WIN, win, keyval, value);
}

int api_win_get_attr(MPI_Win win, int keyval, void *value, int *flag)
{
    return get_attribute(OBJECT_WIN, LANGUAGE_C, win, keyval, value, flag);
}

int api_win_delete_attr(MPI_Win win, int keyval)
{
    return delete_attribute(OBJECT_WIN, win, keyval);
}
