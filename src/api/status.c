/* Reading and writing statuses. */
#include "core/status.h"

#include "api/check.h"

static int check_status(const MPI_Status *status)
{
    return status ? MPI_SUCCESS : error_new(MPI_ERR_ARG, "status is MPI_STATUS_IGNORE\nPass a real status.");
}

static int check_status_and_type(const MPI_Status *status, MPI_Datatype datatype, struct datatype **type)
{
    int err = check_status(status);

    return err ? err : check_datatype(datatype, type);
}

int api_get_count(const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count)
{
    struct datatype *type;
    int err = check_status_and_type(status, datatype, &type);
    if (err) return err;

    MPI_Count bytes = status_bytes(status);
    *count = !bytes ? 0 : type->size && bytes % type->size == 0 ? bytes / type->size : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

int api_get_elements(const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count)
{
    struct datatype *type;
    int err = check_status_and_type(status, datatype, &type);

    if (!err) *count = datatype_elements_in(type, status_bytes(status));
    return err;
}

int api_status_set_elements(MPI_Status *status, MPI_Datatype datatype, MPI_Count count)
{
    struct datatype *type;
    int err = check_status_and_type(status, datatype, &type);

    if (!err) err = check_not_negative(count, MPI_ERR_COUNT, "count");
    if (!err) status_set_bytes(status, datatype_bytes_in(type, count));
    return err;
}

/* `field` is an offset, because the status may be a null pointer. */
static int get_field(const MPI_Status *status, size_t field, int *value)
{
    int err = check_status(status);

    if (!err) *value = *(const int *)((const char *)status + field);
    return err;
}

static int set_field(MPI_Status *status, size_t field, int value)
{
    int err = check_status(status);

    if (!err) *(int *)((char *)status + field) = value;
    return err;
}

int api_test_cancelled(const MPI_Status *status, int *flag)
{
    return get_field(status, offsetof(MPI_Status, MPI_internal[STATUS_CANCELLED]), flag);
}

int api_status_set_cancelled(MPI_Status *status, int flag)
{
    return set_field(status, offsetof(MPI_Status, MPI_internal[STATUS_CANCELLED]), flag != 0);
}

int api_status_get_source(const MPI_Status *status, int *source)
{
    return get_field(status, offsetof(MPI_Status, MPI_SOURCE), source);
}

int api_status_set_source(MPI_Status *status, int source)
{
    return set_field(status, offsetof(MPI_Status, MPI_SOURCE), source);
}

int api_status_get_tag(const MPI_Status *status, int *tag)
{
    return get_field(status, offsetof(MPI_Status, MPI_TAG), tag);
}

int api_status_set_tag(MPI_Status *status, int tag)
{
    return set_field(status, offsetof(MPI_Status, MPI_TAG), tag);
}

int api_status_get_error(const MPI_Status *status, int *err)
{
    return get_field(status, offsetof(MPI_Status, MPI_ERROR), err);
}

int api_status_set_error(MPI_Status *status, int err)
{
    return set_field(status, offsetof(MPI_Status, MPI_ERROR), err);
}
