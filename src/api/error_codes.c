#include "api/error_codes.h"

#include "api/check.h"
#include "base/memory.h"
#include "base/settings.h"
#include "base/slots.h"

#include <stdio.h>

enum { FIRST_ADDED = MPI_ERR_LASTCODE + 1 };

static const struct predefined_class {
    int value;
    const char *name, *meaning;
} predefined_classes[] = {
#define CLASS(name, meaning) {name, #name, meaning},
#include "api/error_classes.def"
#undef CLASS
};

/* A class or a code that the program has added. */
struct added {
    int error_class; /* for a class, itself */
    int codes;       /* how many codes a class has */
    char *text;
};

static struct slots additions;

int error_last_used_class = MPI_ERR_LASTCODE;

static struct added *find_added(int code)
{
    return slots_find(&additions, (int64_t)code - FIRST_ADDED);
}

int error_code_class(int code)
{
    const struct added *added = find_added(code);

    return added ? added->error_class : error_class_of(code);
}

int error_code_for_program(int code)
{
    int error_class = error_class_of(code);
    bool is_bare = error_class == MPIX_ERR_PROC_FAILED
                       ? settings.keep_going
                       : error_class == MPIX_ERR_PROC_FAILED_PENDING || error_class == MPIX_ERR_REVOKED;

    return is_bare ? error_class : code;
}

static int describe(int code, char *text, size_t capacity)
{
    const struct added *added = find_added(code);
    const struct predefined_class *entry = predefined_classes;
    int error_class = error_class_of(code);

    if (added) return snprintf(text, capacity, "%s", added->text ? added->text : "");
    if (error_class == MPI_UNDEFINED) return snprintf(text, capacity, "%d, which is no error code", code);
    while (entry->value != error_class) entry++;

    const char *story = error_story(code) ? error_story(code) : entry->meaning;
    int first_line = (int)strcspn(story, "\n");
    return snprintf(text, capacity, "%.*s (%s)%s", first_line, story, entry->name, story + first_line);
}

int error_code_describe(int code, char text[MPI_MAX_ERROR_STRING])
{
    int length = describe(code, text, MPI_MAX_ERROR_STRING);

    return MIN(length, MPI_MAX_ERROR_STRING - 1);
}

static int check_code(int code)
{
    if (error_code_class(code) != MPI_UNDEFINED) return MPI_SUCCESS;
    return error_new(MPI_ERR_ARG, "errorcode is %d, which is no error code", code);
}

int api_error_class(int code, int *error_class)
{
    int err = check_code(code);

    if (!err) *error_class = error_code_class(code);
    return err;
}

int api_error_string(int code, char *text, int *length)
{
    int err = check_code(code);

    if (!err) *length = error_code_describe(code, text);
    return err;
}

static int add(int error_class)
{
    struct added *added = NEW(struct added);

    added->error_class = error_class;
    return FIRST_ADDED + (int)slots_add(&additions, added);
}

int api_add_error_class(int *error_class)
{
    *error_class = add(MPI_UNDEFINED);
    find_added(*error_class)->error_class = *error_class;
    error_last_used_class = MAX(error_last_used_class, *error_class);
    return MPI_SUCCESS;
}

int api_add_error_code(int error_class, int *code)
{
    if (error_class <= MPI_SUCCESS || error_code_class(error_class) != error_class)
        return error_new(MPI_ERR_ARG, "errorclass is %d, which is no error class", error_class);
    if (find_added(error_class)) find_added(error_class)->codes++;
    *code = add(error_class);
    return MPI_SUCCESS;
}

static int check_added(int code, struct added **added)
{
    *added = find_added(code);
    return *added ? MPI_SUCCESS : error_new(MPI_ERR_ARG, "%d is no error class or code that the program added", code);
}

int api_add_error_string(int code, const char *text)
{
    struct added *added;
    int err = check_added(code, &added);

    if (err) return err;
    if (strlen(text) >= MPI_MAX_ERROR_STRING)
        return error_new(MPI_ERR_ARG, "string has %zu characters, and %d fit", strlen(text), MPI_MAX_ERROR_STRING - 1);
    free(added->text);
    added->text = memory_format("%s", text);
    return MPI_SUCCESS;
}

int api_remove_error_string(int code)
{
    struct added *added;
    int err = check_added(code, &added);

    if (err) return err;
    if (!added->text) return error_new(MPI_ERR_ARG, "error code %d has no string", code);
    free(added->text);
    added->text = NULL;
    return MPI_SUCCESS;
}

static int remove_added(int code, bool is_class)
{
    struct added *added;
    int err = check_added(code, &added);

    if (err) return err;
    if ((added->error_class == code) != is_class)
        return error_new(MPI_ERR_ARG, "%d was not added as an error %s", code, is_class ? "class" : "code");
    if (added->text) return error_new(MPI_ERR_ARG, "%d still has a string\nCall MPI_Remove_error_string first.", code);
    if (added->codes) return error_new(MPI_ERR_ARG, "%d still has codes\nCall MPI_Remove_error_code first.", code);
    if (!is_class && find_added(added->error_class)) find_added(added->error_class)->codes--;
    slots_remove(&additions, code - FIRST_ADDED);
    free(added);
    while (error_code_class(error_last_used_class) != error_last_used_class) error_last_used_class--;
    return MPI_SUCCESS;
}

int api_remove_error_code(int code)
{
    return remove_added(code, false);
}

int api_remove_error_class(int error_class)
{
    return remove_added(error_class, true);
}
