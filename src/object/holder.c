#include "object/holder.h"

#include <string.h>

struct holder holder_of_no_file;

__attribute__((constructor)) static void predefine(void)
{
    static const MPI_Errhandler handles[] = {MPI_ERRORS_ARE_FATAL, MPI_ERRORS_ABORT, MPI_ERRORS_RETURN};
    static struct errhandler errhandlers[COUNT_OF(handles)];

    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        object_init(&errhandlers[i].object, OBJECT_ERRHANDLER, NULL);
        object_predefine(&errhandlers[i].object, handles[i]);
    }
    holder_init(&holder_of_no_file, OBJECT_INTERNAL, NULL, errhandler_predefined(MPI_ERRORS_RETURN));
    object_predefine(&holder_of_no_file.object, MPI_FILE_NULL);
}

void holder_init(struct holder *holder, enum object_kind kind, void (*destroy)(struct object *),
                 struct errhandler *errhandler)
{
    object_init(&holder->object, kind, destroy);
    holder->errhandler = object_retain(errhandler);
    holder->attributes = NULL;
    holder->name[0] = '\0';
}

void holder_clear(struct holder *holder)
{
    holder_set_errhandler(holder, NULL);
}

void holder_set_errhandler(struct holder *holder, struct errhandler *errhandler)
{
    struct errhandler *old = holder->errhandler;

    holder->errhandler = object_retain(errhandler);
    object_release(old);
}

struct errhandler *errhandler_for_files(void)
{
    return holder_of_no_file.errhandler;
}

void name_assign(char name[MPI_MAX_OBJECT_NAME], const char *text)
{
    size_t length = strnlen(text, MPI_MAX_OBJECT_NAME - 1);

    while (length && text[length - 1] == ' ') length--;
    memcpy(name, text, length);
    name[length] = '\0';
}
