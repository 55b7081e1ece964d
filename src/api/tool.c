/* MPI_T: its life, its handles, enumerations and categories. */
#include "api/tool.h"

#include "api/results.h"
#include "base/memory.h"
#include "base/settings.h"

static int openings;

/* ---- Handles ---- */

/* In the order of their handles, which are never used again. */
static struct tool_object **objects;
static size_t object_count;

/* Where the first object with this handle or a later one is. */
static size_t position_of(uintptr_t handle)
{
    size_t low = 0, high = object_count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (objects[middle]->handle < handle)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void *tool_object_new(enum tool_kind kind, size_t bytes)
{
    static uintptr_t last_handle = PREDEFINED_HANDLES;
    struct tool_object *object = memory_zeroed(1, bytes);

    *object = (struct tool_object){kind, ++last_handle};
    objects = memory_resize(objects, object_count + 1, sizeof *objects);
    return objects[object_count++] = object;
}

void tool_object_free(void *object)
{
    size_t at = position_of(((struct tool_object *)object)->handle);

    memmove(&objects[at], &objects[at + 1], (--object_count - at) * sizeof *objects);
    free(object);
}

void *tool_object_of(const void *handle, enum tool_kind kind)
{
    size_t at = position_of((uintptr_t)handle);

    return at < object_count && objects[at]->handle == (uintptr_t)handle && objects[at]->kind == kind ? objects[at]
                                                                                                      : NULL;
}

void *tool_object_after(uintptr_t handle, enum tool_kind kind)
{
    for (size_t at = position_of(handle + 1); at < object_count; at++)
        if (objects[at]->kind == kind) return objects[at];
    return NULL;
}

/* ---- Life ---- */

/* A bad value in the environment leaves its setting at the default here, and is MPI_Init's to report. */
int api_t_init_thread(int required, int *provided)
{
    if (!provided) return MPI_T_ERR_INVALID;
    if (required != MPI_THREAD_SINGLE && required != MPI_THREAD_FUNNELED && required != MPI_THREAD_SERIALIZED &&
        required != MPI_THREAD_MULTIPLE)
        return MPI_T_ERR_INVALID;
    settings_load();
    if (required == MPI_THREAD_MULTIPLE) entry_set_guard(GUARD_THREADS, true);
    openings++;
    *provided = required;
    return MPI_SUCCESS;
}

int api_t_finalize(void)
{
    if (!openings) return MPI_T_ERR_NOT_INITIALIZED;
    if (--openings) return MPI_SUCCESS;
    while (object_count) tool_object_free(objects[object_count - 1]);
    tool_update_events();
    return MPI_SUCCESS;
}

/* ---- Checks and results ---- */

int tool_check_open(void)
{
    return openings ? MPI_SUCCESS : MPI_T_ERR_NOT_INITIALIZED;
}

int tool_check_pointer(const void *pointer)
{
    return !openings ? MPI_T_ERR_NOT_INITIALIZED : pointer ? MPI_SUCCESS : MPI_T_ERR_INVALID;
}

int tool_check_index(const struct tool_catalogue *catalogue, int index)
{
    if (!openings) return MPI_T_ERR_NOT_INITIALIZED;
    return index >= 0 && index < catalogue->count() ? MPI_SUCCESS : MPI_T_ERR_INVALID_INDEX;
}

int tool_count(const struct tool_catalogue *catalogue, int *count)
{
    int err = tool_check_pointer(count);

    if (!err) *count = catalogue->count();
    return err;
}

int tool_find_index(const struct tool_catalogue *catalogue, const char *name, int *index)
{
    int err = tool_check_pointer(name);

    if (!err) err = tool_check_pointer(index);
    if (err) return err;
    for (int i = 0; i < catalogue->count(); i++) {
        if (strcmp(catalogue->item(i).name, name) != 0) continue;
        *index = i;
        return MPI_SUCCESS;
    }
    return MPI_T_ERR_INVALID_NAME;
}

/* The length counts the terminator. It is that of what was written, or with no room that of the whole. */
void tool_tell_string(const char *text, char *room, int *length)
{
    if (!length) return;

    int capacity = room ? *length : 0;
    *length = capacity;
    string_deliver(text, room, length);
    if (capacity > 0) *length = MIN(*length, capacity);
}

void tool_tell_item(struct tool_item item, char *name, int *name_length, char *description, int *description_length)
{
    tool_tell_string(item.name, name, name_length);
    tool_tell_string(item.description, description, description_length);
}

/* ---- Enumerations ---- */

struct enumeration {
    struct tool_object object;
    const char *name, *items;
    int count;
};

MPI_T_enum tool_enumeration(const char *name, const char *items)
{
    struct enumeration *enumeration = tool_object_after(0, TOOL_ENUMERATION);

    while (enumeration && strcmp(enumeration->name, name) != 0)
        enumeration = tool_object_after(enumeration->object.handle, TOOL_ENUMERATION);
    if (!enumeration) {
        enumeration = tool_object_new(TOOL_ENUMERATION, sizeof *enumeration);
        enumeration->name = name;
        enumeration->items = items;
        enumeration->count = choices_count(items);
    }
    return (MPI_T_enum)enumeration->object.handle;
}

int api_t_enum_get_info(MPI_T_enum handle, int *count, char *name, int *name_length)
{
    struct enumeration *enumeration;
    int err = tool_check_handle(handle, TOOL_ENUMERATION, &enumeration);

    if (err) return err;
    TELL(count, enumeration->count);
    tool_tell_string(enumeration->name, name, name_length);
    return MPI_SUCCESS;
}

int api_t_enum_get_item(MPI_T_enum handle, int index, int *value, char *name, int *name_length)
{
    struct enumeration *enumeration;
    int err = tool_check_handle(handle, TOOL_ENUMERATION, &enumeration);

    if (err) return err;
    if (index < 0 || index >= enumeration->count) return MPI_T_ERR_INVALID_INDEX;

    const char *rest = enumeration->items;
    for (int i = 0; i < index; i++) rest = strchr(rest, '|') + 1;

    char *item = memory_format("%.*s", (int)strcspn(rest, "|"), rest);
    tool_tell_string(item, name, name_length);
    TELL(value, index);
    free(item);
    return MPI_SUCCESS;
}

/* ---- Categories ---- */

/* The first holds all the others. */
static const struct tool_item category_table[] = {
    {"weft", "", "All that Weft offers to tools."},
    {"general", "weft", "The library as a whole."},
    {"transport", "weft", "How data gets from one rank to another."},
    {"matching", "weft", "Receives that wait for their messages, and messages that wait for their receives."},
    {"collectives", "weft", "Collective operations."},
    {"windows", "weft", "One-sided communication."},
    {"files", "weft", "MPI-IO."},
    {"diagnosis", "weft", "Deadlock reports, checks, traces and logs."},
    {"compilers", "weft", "The compiler wrappers, which a running program cannot affect."},
};

static int count_categories(void)
{
    return COUNT_OF(category_table);
}

static struct tool_item category_item(int index)
{
    return category_table[index];
}

static const struct tool_catalogue categories = {count_categories, category_item};

/* Writes the first `room` indices of a category's members, and returns how many it has. */
static int find_members(int category, const struct tool_catalogue *catalogue, int room, int indices[])
{
    int count = 0;

    for (int i = 0; i < catalogue->count(); i++) {
        if (strcmp(catalogue->item(i).category, category_table[category].name) != 0) continue;
        if (count < room) indices[count] = i;
        count++;
    }
    return count;
}

static int list_members(int category, const struct tool_catalogue *catalogue, int room, int indices[])
{
    int err = tool_check_index(&categories, category);

    if (err) return err;
    if (room < 0 || (room && !indices)) return MPI_T_ERR_INVALID;
    find_members(category, catalogue, room, indices);
    return MPI_SUCCESS;
}

int api_t_category_get_num(int *count)
{
    return tool_count(&categories, count);
}

int api_t_category_get_index(const char *name, int *index)
{
    return tool_find_index(&categories, name, index);
}

int api_t_category_get_info(int index, char *name, int *name_length, char *description, int *description_length,
                            int *cvars, int *pvars, int *subcategories)
{
    int err = tool_check_index(&categories, index);

    if (err) return err;
    tool_tell_item(category_table[index], name, name_length, description, description_length);
    TELL(cvars, find_members(index, &control_variables, 0, NULL));
    TELL(pvars, find_members(index, &performance_variables, 0, NULL));
    TELL(subcategories, find_members(index, &categories, 0, NULL));
    return MPI_SUCCESS;
}

int api_t_category_get_num_events(int index, int *count)
{
    int err = tool_check_index(&categories, index);

    if (!err) TELL(count, find_members(index, &event_types, 0, NULL));
    return err;
}

int api_t_category_get_cvars(int index, int room, int indices[])
{
    return list_members(index, &control_variables, room, indices);
}

int api_t_category_get_pvars(int index, int room, int indices[])
{
    return list_members(index, &performance_variables, room, indices);
}

int api_t_category_get_events(int index, int room, int indices[])
{
    return list_members(index, &event_types, room, indices);
}

int api_t_category_get_categories(int index, int room, int indices[])
{
    return list_members(index, &categories, room, indices);
}

/* The categories are fixed. */
int api_t_category_changed(int *update_number)
{
    int err = tool_check_pointer(update_number);

    if (!err) *update_number = 0;
    return err;
}
