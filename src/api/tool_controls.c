/* MPI_T's control variables, which are the settings. */
#include "api/tool.h"
#include "base/clock.h"
#include "base/settings.h"

#include <stdio.h>

enum { TEXT_CAPACITY = 4096 };

struct control {
    struct tool_object object;
    const struct setting *setting;
};

static int count_settings(void)
{
    return setting_count;
}

static struct tool_item setting_item(int index)
{
    return (struct tool_item){setting_table[index].name, setting_table[index].category,
                              setting_table[index].description};
}

const struct tool_catalogue control_variables = {count_settings, setting_item};

static int scope_of(const struct setting *setting)
{
    if (!strcmp(setting->category, "compilers")) return MPI_T_SCOPE_READONLY;
    return !strcmp(setting->category, "general") ? MPI_T_SCOPE_LOCAL : MPI_T_SCOPE_ALL_EQ;
}

/* The others shape the library as it starts. */
static bool is_read_at_each_use(const struct setting *setting)
{
    return setting->value == &settings.io_buffer || setting->value == &settings.rma_atomics ||
           setting->value == &settings.connect_timeout;
}

static const char *choices_of(const struct setting *setting)
{
    return setting->kind == SETTING_SWITCH ? "off|on" : setting->kind == SETTING_CHOICE ? setting->choices : NULL;
}

int api_t_cvar_get_num(int *count)
{
    return tool_count(&control_variables, count);
}

int api_t_cvar_get_index(const char *name, int *index)
{
    return tool_find_index(&control_variables, name, index);
}

int api_t_cvar_get_info(int index, char *name, int *name_length, int *verbosity, MPI_Datatype *datatype,
                        MPI_T_enum *enumeration, char *description, int *description_length, int *bind, int *scope)
{
    static const MPI_Datatype types[] = {
        [SETTING_SWITCH] = MPI_INT,      [SETTING_NUMBER] = MPI_INT, [SETTING_SIZE] = MPI_COUNT,
        [SETTING_DURATION] = MPI_DOUBLE, [SETTING_CHOICE] = MPI_INT, [SETTING_TEXT] = MPI_CHAR,
    };
    int err = tool_check_index(&control_variables, index);

    if (err) return err;

    const struct setting *setting = &setting_table[index];
    tool_tell_item(setting_item(index), name, name_length, description, description_length);
    TELL(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    TELL(datatype, types[setting->kind]);
    TELL(enumeration, choices_of(setting) ? tool_enumeration(setting->name, choices_of(setting)) : MPI_T_ENUM_NULL);
    TELL(bind, MPI_T_BIND_NO_OBJECT);
    TELL(scope, scope_of(setting));
    return MPI_SUCCESS;
}

int api_t_cvar_handle_alloc(int index, void *bound_to, MPI_T_cvar_handle *handle, int *count)
{
    int err = tool_check_index(&control_variables, index);

    if (!err) err = tool_check_pointer(handle);
    if (err) return err;

    struct control *control = tool_object_new(TOOL_CONTROL, sizeof *control);
    control->setting = &setting_table[index];
    *handle = (MPI_T_cvar_handle)control->object.handle;
    TELL(count, control->setting->kind == SETTING_TEXT ? TEXT_CAPACITY : 1);
    return MPI_SUCCESS;
}

int api_t_cvar_handle_free(MPI_T_cvar_handle *handle)
{
    struct control *control;
    int err = tool_check_pointer(handle);

    if (!err) err = tool_check_handle(*handle, TOOL_CONTROL, &control);
    if (err) return err;
    tool_object_free(control);
    *handle = MPI_T_CVAR_HANDLE_NULL;
    return MPI_SUCCESS;
}

int api_t_cvar_read(MPI_T_cvar_handle handle, void *value)
{
    struct control *control;
    int err = tool_check_handle(handle, TOOL_CONTROL, &control);

    if (!err) err = tool_check_pointer(value);
    if (err) return err;

    const void *field = control->setting->value;
    switch (control->setting->kind) {
    case SETTING_SWITCH: *(int *)value = *(const bool *)field; break;
    case SETTING_NUMBER:
    case SETTING_CHOICE: *(int *)value = *(const int *)field; break;
    case SETTING_SIZE: *(MPI_Count *)value = *(const int64_t *)field; break;
    case SETTING_DURATION: *(double *)value = (double)*(const int64_t *)field / SECOND; break;
    case SETTING_TEXT: setting_format(control->setting, value, TEXT_CAPACITY);
    }
    return MPI_SUCCESS;
}

/* All but a choice goes by way of text, so that it meets the same checks as a value from the environment. */
static bool assign(const struct setting *setting, const void *value)
{
    char text[64] = "";

    switch (setting->kind) {
    case SETTING_SWITCH:
    case SETTING_NUMBER: snprintf(text, sizeof text, "%d", *(const int *)value); break;
    case SETTING_SIZE: snprintf(text, sizeof text, "%" PRId64, *(const MPI_Count *)value); break;
    case SETTING_DURATION: snprintf(text, sizeof text, "%.0fms", *(const double *)value * 1000); break;
    case SETTING_TEXT: return strnlen(value, TEXT_CAPACITY) < TEXT_CAPACITY && !setting_assign(setting, value);
    case SETTING_CHOICE:
        if (*(const int *)value < 0 || *(const int *)value >= choices_count(setting->choices)) return false;
        *(int *)setting->value = *(const int *)value;
        return true;
    }
    return !setting_assign(setting, text);
}

int api_t_cvar_write(MPI_T_cvar_handle handle, const void *value)
{
    struct control *control;
    int err = tool_check_handle(handle, TOOL_CONTROL, &control);

    if (!err) err = tool_check_pointer(value);
    if (err) return err;
    if (scope_of(control->setting) == MPI_T_SCOPE_READONLY) return MPI_T_ERR_CVAR_SET_NEVER;
    if (!(entry_guards & GUARD_CLOSED) && !is_read_at_each_use(control->setting)) return MPI_T_ERR_CVAR_SET_NOT_NOW;
    return assign(control->setting, value) ? MPI_SUCCESS : MPI_T_ERR_INVALID;
}
