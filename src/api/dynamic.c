/* Spawning, ports and the name service. */
#include "comm/dynamic.h"

#include "api/results.h"
#include "base/memory.h"
#include "base/settings.h"
#include "base/text.h"
#include "comm/memory_kinds.h"
#include "comm/ports.h"

#include <limits.h>

static int check_rooted(MPI_Comm handle, int root, struct comm **comm)
{
    int err = check_intracomm(handle, comm);

    return err ? err : check_rank(*comm, root, MPI_ERR_ROOT, "root");
}

static int check_command(const char *program, char **arguments, int count, MPI_Info info, struct spawn_command *command)
{
    struct info *hints;
    int err = check_not_null(program, "command");

    if (!err) err = check_not_negative(count, MPI_ERR_ARG, "maxprocs");
    if (!err) err = check_hints(info, &hints);
    if (err) return err;
    *command = (struct spawn_command){.program = program,
                                      .arguments = arguments,
                                      .count = count,
                                      .directory = info_get(hints, "wdir"),
                                      .path = info_get(hints, "path"),
                                      .host = info_get(hints, "host"),
                                      .initial_errhandler = info_get(hints, "mpi_initial_errhandler"),
                                      .memory_kinds = info_get(hints, MEMORY_KINDS)};
    return MPI_SUCCESS;
}

struct command_list {
    struct spawn_command *commands;
    int count, processes;
};

static int check_commands(int count, char **programs, char ***arguments, const int *counts, const MPI_Info *infos,
                          struct command_list *list)
{
    int err = check_not_negative(count, MPI_ERR_ARG, "count");

    if (!err) err = check_array(programs, count, "array_of_commands");
    if (!err) err = check_array(counts, count, "array_of_maxprocs");
    if (!err) err = check_array(infos, count, "array_of_info");
    if (err) return err;
    list->commands = NEW_ARRAY(struct spawn_command, count);
    for (int i = 0; i < count; i++) {
        err = check_command(programs[i], arguments ? arguments[i] : NULL, counts[i], infos[i],
                            &list->commands[list->count]);
        if (err) return err;
        if (counts[i] > INT_MAX - list->processes) return error_new(MPI_ERR_ARG, "maxprocs add up to more than an int");
        list->processes += counts[i];
        list->count += counts[i] > 0;
    }
    return list->processes ? MPI_SUCCESS
                           : error_new(MPI_ERR_ARG, "there is no process to start\nMake maxprocs positive.");
}

int api_comm_spawn_multiple(int count, char **programs, char ***arguments, const int counts[], const MPI_Info infos[],
                            int root, MPI_Comm handle, MPI_Comm *result, int codes[])
{
    struct leadership leader = {.rank = root};
    struct command_list list = {0};
    struct comm *comm, *made = NULL;
    int err = check_rooted(handle, root, &comm);

    if (!err && comm->rank == root) leader.error = check_commands(count, programs, arguments, counts, infos, &list);
    if (!err) err = comm_spawn(comm, leader, list.commands, list.count, &made);
    if (made) list.processes = made->remote_size;
    for (int i = 0; codes && !leader.error && i < list.processes; i++) codes[i] = err ? MPI_ERR_SPAWN : MPI_SUCCESS;
    free(list.commands);
    *result = comm_handle(made);
    return err;
}

int api_comm_spawn(const char *program, char **arguments, int count, MPI_Info info, int root, MPI_Comm handle,
                   MPI_Comm *result, int codes[])
{
    return api_comm_spawn_multiple(1, (char **)&program, &arguments, &count, &info, root, handle, result, codes);
}

int api_comm_get_parent(MPI_Comm *parent)
{
    *parent = comm_handle(parent_comm);
    return MPI_SUCCESS;
}

int api_open_port(MPI_Info info, char *name)
{
    struct info *hints;
    int err = check_hints(info, &hints);

    return err ? err : port_open(true, name);
}

int api_close_port(const char *name)
{
    return port_close(name);
}

static int check_port(const char *name, MPI_Info info, int64_t *patience)
{
    struct info *hints;
    int err = check_not_null(name, "port_name");

    if (!err) err = check_hints(info, &hints);
    if (err) return err;

    const char *timeout = info_get(hints, "timeout");
    if (!timeout || text_parse_duration(timeout, patience)) return MPI_SUCCESS;
    return error_new(MPI_ERR_INFO_VALUE, "timeout is \"%.100s\"\nGive a time such as 10, 500ms or 2m.", timeout);
}

static int meet_at_port(const char *name, MPI_Info info, int root, MPI_Comm handle, bool as_server, MPI_Comm *result)
{
    struct leadership leader = {.rank = root};
    struct comm *comm, *made = NULL;
    int64_t patience = settings.connect_timeout;
    int err = check_rooted(handle, root, &comm);

    if (!err && comm->rank == root) leader.error = check_port(name, info, &patience);
    if (!err)
        err = as_server ? comm_accept(comm, leader, name, &made) : comm_connect(comm, leader, name, patience, &made);
    *result = comm_handle(made);
    return err;
}

int api_comm_accept(const char *name, MPI_Info info, int root, MPI_Comm handle, MPI_Comm *result)
{
    return meet_at_port(name, info, root, handle, true, result);
}

int api_comm_connect(const char *name, MPI_Info info, int root, MPI_Comm handle, MPI_Comm *result)
{
    return meet_at_port(name, info, root, handle, false, result);
}

int api_comm_join(int socket, MPI_Comm *result)
{
    struct comm *self = object_of(MPI_COMM_SELF, OBJECT_COMM), *made = NULL;
    int err = self ? comm_join(self, socket, &made) : error_new(MPI_ERR_OTHER, "this call needs MPI_Init");

    *result = comm_handle(made);
    return err;
}

int api_publish_name(const char *service, MPI_Info info, const char *port)
{
    struct info *hints;
    int err = check_hints(info, &hints);

    if (!err && strlen(port) >= MPI_MAX_PORT_NAME)
        err = error_new(MPI_ERR_PORT, "port_name has %zu characters, and %d fit", strlen(port), MPI_MAX_PORT_NAME - 1);
    return err ? err : runtime_name_publish(service, port);
}

int api_unpublish_name(const char *service, MPI_Info info, const char *port)
{
    struct info *hints;
    int err = check_hints(info, &hints);

    return err ? err : runtime_name_unpublish(service);
}

int api_lookup_name(const char *service, MPI_Info info, char *port)
{
    struct info *hints;
    char *found;
    int err = check_hints(info, &hints);

    if (!err) err = runtime_name_lookup(service, &found);
    if (err) return err;
    string_deliver(found, port, &(int){MPI_MAX_PORT_NAME});
    free(found);
    return MPI_SUCCESS;
}
