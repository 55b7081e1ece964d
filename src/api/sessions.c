/* What a session offers. Opening and closing one are in init.c. */
#include "api/results.h"
#include "comm/memory_kinds.h"
#include "comm/process_sets.h"
#include "comm/session.h"

static int check_session(MPI_Session handle, struct session **session)
{
    return check_handle(handle, OBJECT_SESSION, "session", session);
}

int api_session_get_info(MPI_Session handle, MPI_Info *result)
{
    struct session *session;
    int err = check_session(handle, &session);

    if (err) return err;

    struct info *info = info_new();
    info_set(info, "thread_level", thread_level_name(session->thread_level));
    info_set(info, MEMORY_KINDS, session->memory_kinds);
    *result = info_handle(info);
    return MPI_SUCCESS;
}

static int list_sets(MPI_Session handle, MPI_Info info, struct words *names)
{
    struct session *session;
    struct info *hints;
    int err = check_session(handle, &session);

    if (!err) err = check_hints(info, &hints);
    if (!err) process_sets_list(names);
    return err;
}

int api_session_get_num_psets(MPI_Session handle, MPI_Info info, int *count)
{
    struct words names = {0};
    int err = list_sets(handle, info, &names);

    if (!err) *count = names.count;
    words_free(&names);
    return err;
}

int api_session_get_nth_pset(MPI_Session handle, MPI_Info info, int n, int *capacity, char *name)
{
    struct words names = {0};
    int err = list_sets(handle, info, &names);

    if (!err && (n < 0 || n >= names.count))
        err = error_new(MPI_ERR_ARG, "n is %d, but there are %d process sets", n, names.count);
    if (!err) err = check_not_negative(*capacity, MPI_ERR_ARG, "pset_len");
    if (!err) err = check_array(name, *capacity, "pset_name");
    if (!err) string_deliver(names.items[n], name, capacity);
    words_free(&names);
    return err;
}

static int check_set(MPI_Session handle, const char *name, struct group **group)
{
    struct session *session;
    int err = check_session(handle, &session);

    if (!err) err = process_set_group(name, group);
    if (!err && (*group)->size) (*group)->session = object_retain(session);
    return err;
}

int api_session_get_pset_info(MPI_Session handle, const char *name, MPI_Info *result)
{
    struct group *group;
    int err = check_set(handle, name, &group);

    if (err) return err;

    struct info *info = info_new();
    info_set_number(info, "mpi_size", group->size);
    object_release(group);
    *result = info_handle(info);
    return MPI_SUCCESS;
}

int api_group_from_session_pset(MPI_Session handle, const char *name, MPI_Group *result)
{
    struct group *group;
    int err = check_set(handle, name, &group);

    *result = err ? MPI_GROUP_NULL : group_handle(group);
    return err;
}
