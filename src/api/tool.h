/* What the calls of MPI_T share. They return bare MPI_T_ERR_ codes, and reach no error handler. */
#pragma once

#include "api/entry.h"

/* What the variables and events have in common. A category lists those that name it. */
struct tool_item {
    const char *name, *category, *description;
};

struct tool_catalogue {
    int (*count)(void);
    struct tool_item (*item)(int index);
};

extern const struct tool_catalogue control_variables, performance_variables, event_types;

/* Each of these also refuses a call outside MPI_T_init_thread and MPI_T_finalize. */
int tool_check_open(void);
int tool_check_pointer(const void *pointer);
int tool_check_index(const struct tool_catalogue *catalogue, int index);
int tool_count(const struct tool_catalogue *catalogue, int *count);
int tool_find_index(const struct tool_catalogue *catalogue, const char *name, int *index);

/* The user may pass a null pointer for any result that is not wanted. */
#define TELL(result, value) ((result) ? (void)(*(result) = (value)) : (void)0)
void tool_tell_string(const char *text, char *room, int *length);
void tool_tell_item(struct tool_item item, char *name, int *name_length, char *description, int *description_length);

/* How many there are in "a|b|c". */
static inline int choices_count(const char *choices)
{
    int count = 1;

    while (*choices) count += *choices++ == '|';
    return count;
}

/* The handle of an enumeration whose items, numbered from 0, are written as "a|b|c". Both strings must last. */
MPI_T_enum tool_enumeration(const char *name, const char *items);

/* What a handle of MPI_T names. A handle is a number, so a stale one is refused. Each object comes from malloc, and
 * lasts at most until the last MPI_T_finalize. */
struct tool_object {
    enum tool_kind { TOOL_ENUMERATION, TOOL_CONTROL, TOOL_SESSION, TOOL_READING, TOOL_REGISTRATION } kind;
    uintptr_t handle;
};

void *tool_object_new(enum tool_kind kind, size_t bytes);
void tool_object_free(void *object);

/* NULL unless `handle` names a live object of this kind. */
void *tool_object_of(const void *handle, enum tool_kind kind);

/* `object` is the address of a pointer to the kind's struct. */
#define tool_check_handle(handle, kind, object)                             \
    ((*(object) = tool_object_of(handle, kind)) ? MPI_SUCCESS               \
     : tool_check_open()                        ? MPI_T_ERR_NOT_INITIALIZED \
     : (kind) == TOOL_SESSION                   ? MPI_T_ERR_INVALID_SESSION \
                                                : MPI_T_ERR_INVALID_HANDLE)

/* The oldest object of this kind whose handle is above `handle`, or NULL. A loop by it survives any change. */
void *tool_object_after(uintptr_t handle, enum tool_kind kind);

/* Runs the callbacks for the events that are waiting, without the lock. */
void tool_deliver_events(void);

/* Has the engine record the events that have callbacks, and no others. */
void tool_update_events(void);
