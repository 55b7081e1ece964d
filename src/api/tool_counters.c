/* MPI_T's performance variables, which are the device's counters. Those that only grow can be started, stopped and
 * reset in each session. The others are always on, and read-only. */
#include "api/tool.h"
#include "core/device.h"

#define VARIABLE(field, class, category, description)                                                      \
    {                                                                                                      \
        {#field, category, description}, MPI_T_PVAR_CLASS_##class, offsetof(struct device_counters, field) \
    }
static const struct variable {
    struct tool_item item;
    int class;
    size_t offset;
} variables[] = {
    VARIABLE(posted_receives, LEVEL, "matching", "Receives that are waiting for a message."),
    VARIABLE(unexpected_messages, LEVEL, "matching", "Messages that are waiting for a receive."),
    VARIABLE(unexpected_bytes, LEVEL, "matching", "The bytes held for messages that are waiting for a receive."),
    VARIABLE(unexpected_bytes_peak, HIGHWATERMARK, "matching", "The most of unexpected_bytes since the process began."),
    VARIABLE(backlogged_packets, LEVEL, "transport", "Packets that are waiting for room in a transport."),
    VARIABLE(shm_packets_sent, COUNTER, "transport", "Packets sent through shared memory."),
    VARIABLE(shm_bytes_sent, AGGREGATE, "transport", "Bytes sent through shared memory."),
    VARIABLE(fabric_packets_sent, COUNTER, "transport", "Packets sent through libfabric."),
    VARIABLE(fabric_bytes_sent, AGGREGATE, "transport", "Bytes sent through libfabric."),
    VARIABLE(fabric_writes, COUNTER, "transport", "Writes to remote memory through libfabric."),
    VARIABLE(fabric_reads, COUNTER, "transport", "Reads of remote memory through libfabric."),
    VARIABLE(fabric_atomics, COUNTER, "transport", "Atomic operations on remote memory through libfabric."),
};

_Static_assert(COUNT_OF(variables) * sizeof(uint64_t) == sizeof(struct device_counters), "a counter is missing here");

static int count_variables(void)
{
    return COUNT_OF(variables);
}

static struct tool_item variable_item(int index)
{
    return variables[index].item;
}

const struct tool_catalogue performance_variables = {count_variables, variable_item};

static bool is_continuous(const struct variable *variable)
{
    return variable->class != MPI_T_PVAR_CLASS_COUNTER && variable->class != MPI_T_PVAR_CLASS_AGGREGATE;
}

int api_t_pvar_get_num(int *count)
{
    return tool_count(&performance_variables, count);
}

int api_t_pvar_get_index(const char *name, int class, int *index)
{
    int found;
    int err = tool_check_pointer(index);

    if (!err) err = tool_find_index(&performance_variables, name, &found);
    if (err) return err;
    if (variables[found].class != class) return MPI_T_ERR_INVALID_NAME;
    *index = found;
    return MPI_SUCCESS;
}

int api_t_pvar_get_info(int index, char *name, int *name_length, int *verbosity, int *class, MPI_Datatype *datatype,
                        MPI_T_enum *enumeration, char *description, int *description_length, int *bind, int *readonly,
                        int *continuous, int *atomic)
{
    int err = tool_check_index(&performance_variables, index);

    if (err) return err;
    tool_tell_item(variables[index].item, name, name_length, description, description_length);
    TELL(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    TELL(class, variables[index].class);
    TELL(datatype, MPI_UNSIGNED_LONG_LONG);
    TELL(enumeration, MPI_T_ENUM_NULL);
    TELL(bind, MPI_T_BIND_NO_OBJECT);
    TELL(readonly, is_continuous(&variables[index]));
    TELL(continuous, is_continuous(&variables[index]));
    TELL(atomic, !is_continuous(&variables[index]));
    return MPI_SUCCESS;
}

/* One session's view of a variable. Its value is `base`, plus the device's counter while it is running. */
struct reading {
    struct tool_object object;
    const struct tool_object *session;
    const struct variable *variable;
    bool running;
    uint64_t base;
};

static uint64_t live_part(const struct reading *reading)
{
    struct device_counters counters = device_counters();

    return reading->running ? *(uint64_t *)((char *)&counters + reading->variable->offset) : 0;
}

static uint64_t value_of(const struct reading *reading)
{
    return reading->base + live_part(reading);
}

static int set_value(struct reading *reading, uint64_t value)
{
    if (is_continuous(reading->variable)) return MPI_T_ERR_PVAR_NO_WRITE;
    reading->base = value - live_part(reading);
    return MPI_SUCCESS;
}

static int set_running(struct reading *reading, bool running)
{
    uint64_t value = value_of(reading);

    if (is_continuous(reading->variable)) return MPI_T_ERR_PVAR_NO_STARTSTOP;
    reading->running = running;
    return set_value(reading, value);
}

static int start(struct reading *reading)
{
    return set_running(reading, true);
}

static int stop(struct reading *reading)
{
    return set_running(reading, false);
}

static int reset(struct reading *reading)
{
    return set_value(reading, 0);
}

static int discard(struct reading *reading)
{
    tool_object_free(reading);
    return MPI_SUCCESS;
}

static int check_reading(MPI_T_pvar_session session_handle, MPI_T_pvar_handle handle, struct reading **reading)
{
    struct tool_object *session;
    int err = tool_check_handle(session_handle, TOOL_SESSION, &session);

    if (!err) err = tool_check_handle(handle, TOOL_READING, reading);
    return err || (*reading)->session == session ? err : MPI_T_ERR_INVALID_HANDLE;
}

/* With MPI_T_PVAR_ALL_HANDLES, the variables that the action does not suit are passed over. */
static int act(MPI_T_pvar_session session_handle, MPI_T_pvar_handle handle, int (*action)(struct reading *))
{
    struct tool_object *session;
    struct reading *reading;

    if (handle != MPI_T_PVAR_ALL_HANDLES) {
        int err = check_reading(session_handle, handle, &reading);

        return err ? err : action(reading);
    }

    int err = tool_check_handle(session_handle, TOOL_SESSION, &session);
    for (uintptr_t last = 0; !err && (reading = tool_object_after(last, TOOL_READING));) {
        last = reading->object.handle;
        if (reading->session == session) action(reading);
    }
    return err;
}

int api_t_pvar_session_create(MPI_T_pvar_session *handle)
{
    int err = tool_check_pointer(handle);

    if (err) return err;

    struct tool_object *session = tool_object_new(TOOL_SESSION, sizeof *session);
    *handle = (MPI_T_pvar_session)session->handle;
    return MPI_SUCCESS;
}

int api_t_pvar_session_free(MPI_T_pvar_session *handle)
{
    int err = tool_check_pointer(handle);

    if (!err) err = act(*handle, MPI_T_PVAR_ALL_HANDLES, discard);
    if (err) return err;
    tool_object_free(tool_object_of(*handle, TOOL_SESSION));
    *handle = MPI_T_PVAR_SESSION_NULL;
    return MPI_SUCCESS;
}

int api_t_pvar_handle_alloc(MPI_T_pvar_session session_handle, int index, void *bound_to, MPI_T_pvar_handle *handle,
                            int *count)
{
    struct tool_object *session;
    int err = tool_check_handle(session_handle, TOOL_SESSION, &session);

    if (!err) err = tool_check_index(&performance_variables, index);
    if (!err) err = tool_check_pointer(handle);
    if (err) return err;

    struct reading *reading = tool_object_new(TOOL_READING, sizeof *reading);
    reading->session = session;
    reading->variable = &variables[index];
    reading->running = is_continuous(reading->variable);
    *handle = (MPI_T_pvar_handle)reading->object.handle;
    TELL(count, 1);
    return MPI_SUCCESS;
}

int api_t_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle *handle)
{
    struct reading *reading;
    int err = tool_check_pointer(handle);

    if (!err) err = check_reading(session, *handle, &reading);
    if (err) return err;
    *handle = MPI_T_PVAR_HANDLE_NULL;
    return discard(reading);
}

int api_t_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return act(session, handle, start);
}

int api_t_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return act(session, handle, stop);
}

int api_t_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return act(session, handle, reset);
}

int api_t_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *value)
{
    struct reading *reading;
    int err = check_reading(session, handle, &reading);

    if (!err) err = tool_check_pointer(value);
    if (!err) *(unsigned long long *)value = value_of(reading);
    return err;
}

int api_t_pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void *value)
{
    struct reading *reading;
    int err = check_reading(session, handle, &reading);

    if (!err) err = tool_check_pointer(value);
    return err ? err : set_value(reading, *(const unsigned long long *)value);
}

int api_t_pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *value)
{
    int err = api_t_pvar_read(session, handle, value);

    return err ? err : act(session, handle, reset);
}
