/* MPI_T's events and their one source. Callbacks run one at a time, in one of the program's threads, as an MPI call is
 * about to return. So nothing is required of them, and they may call MPI. */
#include "api/entry.h"
#include "api/results.h"
#include "api/tool.h"
#include "base/clock.h"
#include "base/lock.h"
#include "core/events.h"

static const struct tool_item kinds[EVENT_KINDS] = {
    [EVENT_UNEXPECTED_MESSAGE] = {"unexpected_message", "matching", "A message arrived before its receive."},
    [EVENT_RECEIVE_POSTED] = {"receive_posted", "matching", "A receive joined the queue to wait for its message."},
    [EVENT_RENDEZVOUS_OFFERED] = {"rendezvous_offered", "transport", "A send began to wait for its receive."},
};

#define ELEMENT(field, type)                                                              \
    {                                                                                     \
        type, offsetof(struct event_data, field), sizeof(((struct event_data *)0)->field) \
    }
static const struct {
    MPI_Datatype type;
    size_t offset, size;
} elements[] = {ELEMENT(bytes, MPI_COUNT), ELEMENT(comm, MPI_INT), ELEMENT(rank, MPI_INT), ELEMENT(tag, MPI_INT)};
static const char ELEMENT_NAMES[] = "bytes|comm|rank|tag";

static const MPI_T_cb_safety safeties[] = {MPI_T_CB_REQUIRE_NONE, MPI_T_CB_REQUIRE_MPI_RESTRICTED,
                                           MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE};

struct registration {
    struct tool_object object;
    enum event_kind kind;
    int64_t since;
    struct callback {
        MPI_T_event_cb_function *function;
        void *user_data;
    } callbacks[COUNT_OF(safeties)];
    MPI_T_event_dropped_cb_function *dropped_handler;

    /* If it is freed during its own callback, the last call waits for that to return. */
    bool freed;
    MPI_T_event_free_cb_function *farewell;
    void *farewell_data;
};

/* While events are being delivered: the one in hand, and the registration whose callback is running. */
static bool delivering;
static struct event current;
static uintptr_t running;

static int count_kinds(void)
{
    return EVENT_KINDS;
}

static struct tool_item kind_item(int index)
{
    return kinds[index];
}

const struct tool_catalogue event_types = {count_kinds, kind_item};

/* ---- Delivery ---- */

/* The one with the least safety, or NULL. */
static const struct callback *callback_of(const struct registration *registration)
{
    for (size_t i = 0; i < COUNT_OF(safeties); i++)
        if (registration->callbacks[i].function) return &registration->callbacks[i];
    return NULL;
}

void tool_update_events(void)
{
    const struct registration *registration;
    unsigned wanted = 0;

    for (uintptr_t last = 0; (registration = tool_object_after(last, TOOL_REGISTRATION));) {
        last = registration->object.handle;
        if (callback_of(registration)) wanted |= 1U << registration->kind;
    }
    events_want(wanted);
    entry_set_guard(GUARD_EVENTS, wanted);
}

static void retire(struct registration *registration)
{
    struct registration last = *registration;

    tool_object_free(registration);
    tool_update_events();
    if (last.farewell)
        UNLOCKED(
            last.farewell((MPI_T_event_registration)last.object.handle, MPI_T_CB_REQUIRE_NONE, last.farewell_data));
}

/* Tells one registration of the current event, or if `dropped` is not 0, that so many were lost. */
static void call(struct registration *registration, MPI_Count dropped)
{
    MPI_T_event_registration handle = (MPI_T_event_registration)registration->object.handle;
    MPI_T_event_dropped_cb_function *dropped_handler = registration->dropped_handler;
    struct callback callback = *callback_of(registration);

    running = (uintptr_t)handle;
    if (dropped && dropped_handler)
        UNLOCKED(dropped_handler(dropped, handle, 0, MPI_T_CB_REQUIRE_NONE, callback.user_data));
    else if (!dropped && current.time >= registration->since)
        UNLOCKED(callback.function((MPI_T_event_instance)&current, handle, MPI_T_CB_REQUIRE_NONE, callback.user_data));
    running = 0;
    registration = tool_object_of(handle, TOOL_REGISTRATION);
    if (registration && registration->freed) retire(registration);
}

static void call_all(enum event_kind kind, MPI_Count dropped)
{
    struct registration *registration;

    for (uintptr_t last = 0; (registration = tool_object_after(last, TOOL_REGISTRATION));) {
        last = registration->object.handle;
        if (registration->kind == kind && callback_of(registration)) call(registration, dropped);
    }
}

void tool_deliver_events(void)
{
    if (delivering) return;
    delivering = true;
    while (event_take(&current)) call_all(current.kind, 0);
    for (int kind = 0; kind < EVENT_KINDS; kind++) {
        MPI_Count dropped = events_take_dropped(kind);

        if (dropped) call_all(kind, dropped);
    }
    delivering = false;
}

/* ---- The source ---- */

static int check_source_index(int index)
{
    int err = tool_check_open();

    return err || index == 0 ? err : MPI_T_ERR_INVALID_INDEX;
}

int api_t_source_get_num(int *count)
{
    int err = tool_check_pointer(count);

    if (!err) *count = 1;
    return err;
}

int api_t_source_get_info(int index, char *name, int *name_length, char *description, int *description_length,
                          MPI_T_source_order *ordering, MPI_Count *ticks_per_second, MPI_Count *max_ticks,
                          MPI_Info *info)
{
    static const struct tool_item source = {"engine", "", "The progress engine, on the node's monotonic clock."};
    int err = check_source_index(index);

    if (err) return err;
    tool_tell_item(source, name, name_length, description, description_length);
    TELL(ordering, MPI_T_SOURCE_ORDERED);
    TELL(ticks_per_second, SECOND);
    TELL(max_ticks, INT64_MAX);
    TELL(info, info_handle(info_new()));
    return MPI_SUCCESS;
}

int api_t_source_get_timestamp(int index, MPI_Count *timestamp)
{
    int err = check_source_index(index);

    if (!err) err = tool_check_pointer(timestamp);
    if (!err) *timestamp = clock_now();
    return err;
}

/* ---- Kinds of event ---- */

int api_t_event_get_num(int *count)
{
    return tool_count(&event_types, count);
}

int api_t_event_get_index(const char *name, int *index)
{
    return tool_find_index(&event_types, name, index);
}

int api_t_event_get_info(int index, char *name, int *name_length, int *verbosity, MPI_Datatype datatypes[],
                         MPI_Aint displacements[], int *element_count, MPI_T_enum *enumeration, MPI_Info *info,
                         char *description, int *description_length, int *bind)
{
    int err = tool_check_index(&event_types, index);

    if (err) return err;
    tool_tell_item(kinds[index], name, name_length, description, description_length);
    for (int i = 0; element_count && i < MIN(*element_count, (int)COUNT_OF(elements)); i++) {
        if (datatypes) datatypes[i] = elements[i].type;
        if (displacements) displacements[i] = (MPI_Aint)elements[i].offset;
    }
    TELL(element_count, COUNT_OF(elements));
    TELL(verbosity, MPI_T_VERBOSITY_USER_DETAIL);
    TELL(enumeration, tool_enumeration("message", ELEMENT_NAMES));
    TELL(info, info_handle(info_new()));
    TELL(bind, MPI_T_BIND_NO_OBJECT);
    return MPI_SUCCESS;
}

/* ---- Registrations. No hint has a meaning here, so none is in use. ---- */

static int check_info(MPI_Info info)
{
    return info == MPI_INFO_NULL || object_of(info, OBJECT_INFO) ? MPI_SUCCESS : MPI_T_ERR_INVALID;
}

static int check_callback(MPI_T_event_registration handle, MPI_T_cb_safety safety, struct callback **callback)
{
    struct registration *registration;
    int err = tool_check_handle(handle, TOOL_REGISTRATION, &registration);

    for (size_t i = 0; i < COUNT_OF(safeties) && !err; i++) {
        *callback = &registration->callbacks[i];
        if (safeties[i] == safety) return MPI_SUCCESS;
    }
    return err ? err : MPI_T_ERR_INVALID;
}

int api_t_event_handle_alloc(int index, void *bound_to, MPI_Info info, MPI_T_event_registration *handle)
{
    int err = tool_check_index(&event_types, index);

    if (!err) err = check_info(info);
    if (!err) err = tool_check_pointer(handle);
    if (err) return err;

    struct registration *registration = tool_object_new(TOOL_REGISTRATION, sizeof *registration);
    registration->kind = index;
    registration->since = clock_now();
    *handle = (MPI_T_event_registration)registration->object.handle;
    return MPI_SUCCESS;
}

int api_t_event_handle_free(MPI_T_event_registration handle, void *user_data, MPI_T_event_free_cb_function *farewell)
{
    struct registration *registration;

    tool_deliver_events();

    int err = tool_check_handle(handle, TOOL_REGISTRATION, &registration);
    if (err) return err;
    registration->freed = true;
    registration->farewell = farewell;
    registration->farewell_data = user_data;
    if (running != (uintptr_t)handle) retire(registration);
    return MPI_SUCCESS;
}

int api_t_event_register_callback(MPI_T_event_registration handle, MPI_T_cb_safety safety, MPI_Info info,
                                  void *user_data, MPI_T_event_cb_function *function)
{
    struct callback *callback;
    int err = check_callback(handle, safety, &callback);

    if (!err) err = check_info(info);
    if (err) return err;
    *callback = (struct callback){function, user_data};
    tool_update_events();
    return MPI_SUCCESS;
}

int api_t_event_set_dropped_handler(MPI_T_event_registration handle, MPI_T_event_dropped_cb_function *handler)
{
    struct registration *registration;
    int err = tool_check_handle(handle, TOOL_REGISTRATION, &registration);

    if (!err) registration->dropped_handler = handler;
    return err;
}

int api_t_event_callback_set_info(MPI_T_event_registration handle, MPI_T_cb_safety safety, MPI_Info info)
{
    struct callback *callback;
    int err = check_callback(handle, safety, &callback);

    return err ? err : check_info(info);
}

int api_t_event_callback_get_info(MPI_T_event_registration handle, MPI_T_cb_safety safety, MPI_Info *info)
{
    struct callback *callback;
    int err = check_callback(handle, safety, &callback);

    if (!err) err = tool_check_pointer(info);
    if (!err) *info = info_handle(info_new());
    return err;
}

int api_t_event_handle_set_info(MPI_T_event_registration handle, MPI_Info info)
{
    return api_t_event_callback_set_info(handle, MPI_T_CB_REQUIRE_NONE, info);
}

int api_t_event_handle_get_info(MPI_T_event_registration handle, MPI_Info *info)
{
    return api_t_event_callback_get_info(handle, MPI_T_CB_REQUIRE_NONE, info);
}

/* ---- Reading an event, which lasts as long as its callback ---- */

static int check_instance(MPI_T_event_instance instance, const void *result)
{
    int err = tool_check_pointer(result);

    return err || (running && instance == (MPI_T_event_instance)&current) ? err : MPI_T_ERR_INVALID_HANDLE;
}

int api_t_event_read(MPI_T_event_instance instance, int index, void *value)
{
    int err = check_instance(instance, value);

    if (err) return err;
    if (index < 0 || index >= (int)COUNT_OF(elements)) return MPI_T_ERR_INVALID_INDEX;
    memcpy(value, (char *)&current.data + elements[index].offset, elements[index].size);
    return MPI_SUCCESS;
}

/* The struct's padding is not the user's to make room for. */
int api_t_event_copy(MPI_T_event_instance instance, void *buffer)
{
    int err = check_instance(instance, buffer);

    if (!err) memcpy(buffer, &current.data, offsetof(struct event_data, tag) + sizeof current.data.tag);
    return err;
}

int api_t_event_get_timestamp(MPI_T_event_instance instance, MPI_Count *timestamp)
{
    int err = check_instance(instance, timestamp);

    if (!err) *timestamp = current.time;
    return err;
}

int api_t_event_get_source(MPI_T_event_instance instance, int *index)
{
    int err = check_instance(instance, index);

    if (!err) *index = 0;
    return err;
}
