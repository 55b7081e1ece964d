#include "api/check.h"

int refuse_handle(const void *handle, enum object_kind kind, const char *argument)
{
    static const struct {
        enum object_kind kind;
        int error_class;
        const char *noun, *null_name;
        const void *null;
    } kinds[] = {
#define KIND(name, error_class, noun) {OBJECT_##name, error_class, noun, "MPI_" #name "_NULL", MPI_##name##_NULL}
        KIND(COMM, MPI_ERR_COMM, "communicator"),
        KIND(DATATYPE, MPI_ERR_TYPE, "datatype"),
        KIND(ERRHANDLER, MPI_ERR_ERRHANDLER, "error handler"),
        KIND(FILE, MPI_ERR_FILE, "file"),
        KIND(GROUP, MPI_ERR_GROUP, "group"),
        KIND(INFO, MPI_ERR_INFO, "info object"),
        KIND(MESSAGE, MPI_ERR_REQUEST, "message"),
        KIND(OP, MPI_ERR_OP, "operation"),
        KIND(REQUEST, MPI_ERR_REQUEST, "request"),
        KIND(SESSION, MPI_ERR_SESSION, "session"),
        KIND(WIN, MPI_ERR_WIN, "window"),
#undef KIND
    };
    size_t i = 0;

    while (kinds[i].kind != kind) i++;
    if (handle == kinds[i].null) return error_new(kinds[i].error_class, "%s is %s", argument, kinds[i].null_name);
    return error_new(kinds[i].error_class, "%s is %#" PRIxPTR ", which is no %s\nWas it freed, or never set?", argument,
                     (uintptr_t)handle, kinds[i].noun);
}

int refuse_buffer(const void *address, MPI_Count count, MPI_Datatype handle)
{
    struct datatype *type;
    MPI_Count bytes;
    int err = check_not_negative(count, MPI_ERR_COUNT, "count");

    if (!err) err = check_datatype(handle, &type);
    if (err) return err;
    if (!type->committed)
        return error_new(MPI_ERR_TYPE, "datatype is not committed\nCall MPI_Type_commit on it first.");
    if (__builtin_mul_overflow(count, type->size, &bytes))
        return error_new(MPI_ERR_COUNT, "count is %" PRId64 ", which makes more than 2^63 bytes", count);
    if (address == MPI_IN_PLACE) return error_new(MPI_ERR_BUFFER, "MPI_IN_PLACE is not allowed for this buffer");
    return error_new(MPI_ERR_BUFFER, "the buffer is a null pointer, and count is %" PRId64, count);
}
