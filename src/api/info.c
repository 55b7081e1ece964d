#include "api/results.h"

static int check_info(MPI_Info handle, struct info **info)
{
    return check_handle(handle, OBJECT_INFO, "info", info);
}

static int check_keyed(MPI_Info handle, const char *key, struct info **info)
{
    size_t length = strlen(key);
    int err = check_info(handle, info);

    if (err || (length && length < MPI_MAX_INFO_KEY)) return err;
    return error_new(MPI_ERR_INFO_KEY, "key has %zu characters, and must have 1 to %d", length, MPI_MAX_INFO_KEY - 1);
}

int api_info_create(MPI_Info *handle)
{
    *handle = info_handle(info_new());
    return MPI_SUCCESS;
}

int api_info_dup(MPI_Info handle, MPI_Info *copy)
{
    struct info *info;
    int err = check_info(handle, &info);

    if (!err) *copy = info_handle(info_duplicate(info));
    return err;
}

int api_info_free(MPI_Info *handle)
{
    struct info *info;

    if (*handle == MPI_INFO_ENV) return error_new(MPI_ERR_INFO, "info is MPI_INFO_ENV, which cannot be freed");

    int err = check_info(*handle, &info);
    if (err) return err;
    object_take_back(info);
    *handle = MPI_INFO_NULL;
    return MPI_SUCCESS;
}

int api_info_set(MPI_Info handle, const char *key, const char *value)
{
    struct info *info;
    int err = check_keyed(handle, key, &info);

    if (!err && strlen(value) > MPI_MAX_INFO_VAL)
        err = error_new(MPI_ERR_INFO_VALUE, "value has %zu characters, and %d fit", strlen(value), MPI_MAX_INFO_VAL);
    if (!err) info_set(info, key, value);
    return err;
}

int api_info_delete(MPI_Info handle, const char *key)
{
    struct info *info;
    int err = check_keyed(handle, key, &info);

    return err || info_delete(info, key) ? err : error_new(MPI_ERR_INFO_NOKEY, "the key \"%s\" is not set", key);
}

int api_info_get_string(MPI_Info handle, const char *key, int *capacity, char *value, int *flag)
{
    struct info *info;
    int err = check_keyed(handle, key, &info);

    if (!err) err = check_not_negative(*capacity, MPI_ERR_ARG, "buflen");
    if (!err) err = check_array(value, *capacity, "value");
    if (err) return err;

    const char *found = info_get(info, key);
    *flag = found != NULL;
    if (found) string_deliver(found, value, capacity);
    return MPI_SUCCESS;
}

int api_info_get(MPI_Info handle, const char *key, int length, char *value, int *flag)
{
    int capacity = MIN(length, MPI_MAX_INFO_VAL) + 1;
    int err = check_not_negative(length, MPI_ERR_ARG, "valuelen");

    return err ? err : api_info_get_string(handle, key, &capacity, value, flag);
}

int api_info_get_valuelen(MPI_Info handle, const char *key, int *length, int *flag)
{
    int needed = 0, err = api_info_get_string(handle, key, &needed, NULL, flag);

    if (!err && *flag) *length = needed - 1;
    return err;
}

int api_info_get_nkeys(MPI_Info handle, int *count)
{
    struct info *info;
    int err = check_info(handle, &info);

    if (!err) *count = info->count;
    return err;
}

int api_info_get_nthkey(MPI_Info handle, int n, char *key)
{
    struct info *info;
    int err = check_info(handle, &info);

    if (!err) err = check_not_null(key, "key");
    if (!err && (n < 0 || n >= info->count))
        err = error_new(MPI_ERR_ARG, "n is %d, but info has %d keys", n, info->count);
    if (!err) stpcpy(key, info->entries[n].key);
    return err;
}
