#include "base/error.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/* A code is `story * CLASS_SPAN + class`. Stories start above MPI_T's return codes and end at MPI_ERR_LASTCODE. */
enum { CLASS_SPAN = 72, FIRST_STORY = 15, STORIES = (MPI_ERR_LASTCODE + 1) / CLASS_SPAN - FIRST_STORY };

static struct story {
    int code;
    char text[MPI_MAX_ERROR_STRING];
} stories[STORIES];
static atomic_uint stories_told;

int error_record(int error_class, const char *format, ...)
{
    char text[MPI_MAX_ERROR_STRING]; /* the arguments may quote the story that this one replaces */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    int index = (int)(stories_told++ % STORIES);
    strcpy(stories[index].text, text);
    return stories[index].code = (FIRST_STORY + index) * CLASS_SPAN + error_class;
}

int error_add_context(int code, const char *context)
{
    const char *story = error_story(code);

    return story ? error_record(error_class_of(code), "%s: %s", context, story) : code;
}

bool error_is_class(int number)
{
    return (number > MPI_SUCCESS && number <= MPI_ERR_ABI) || number == MPIX_ERR_PROC_FAILED_PENDING ||
           number == MPIX_ERR_REVOKED;
}

int error_class_of(int code)
{
    if (code >= MPI_T_ERR_CANNOT_INIT && code <= MPI_T_ERR_PVAR_NO_ATOMIC) return code;
    if (code == MPI_SUCCESS || error_is_class(code)) return code;
    if (code == MPI_ERR_LASTCODE) return code;

    int error_class = code % CLASS_SPAN;
    if (code < FIRST_STORY * CLASS_SPAN || code > MPI_ERR_LASTCODE) return MPI_UNDEFINED;
    return error_is_class(error_class) ? error_class : MPI_UNDEFINED;
}

const char *error_story(int code)
{
    int index = code / CLASS_SPAN - FIRST_STORY;

    return index >= 0 && index < STORIES && stories[index].code == code ? stories[index].text : NULL;
}
