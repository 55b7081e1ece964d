/* Error handlers, for the four kinds of holder. */
#include "api/check.h"
#include "base/memory.h"

static void destroy(struct object *object)
{
    free(object);
}

static int create_errhandler(enum object_kind kind, void (*function)(void), MPI_Errhandler *handle)
{
    if (!function) return error_new(MPI_ERR_ARG, "the handler's function is a null pointer");

    struct errhandler *errhandler = NEW(struct errhandler);
    *errhandler = (struct errhandler){.serves = kind, .language = LANGUAGE_C, .function = function};
    object_init(&errhandler->object, OBJECT_ERRHANDLER, destroy);
    *handle = object_hand_out(&errhandler->object);
    return MPI_SUCCESS;
}

static const char *noun(enum object_kind kind)
{
    return kind == OBJECT_COMM ? "Comm" : kind == OBJECT_WIN ? "Win" : kind == OBJECT_FILE ? "File" : "Session";
}

int check_errhandler(MPI_Errhandler handle, enum object_kind serves, struct errhandler **errhandler)
{
    int err = check_handle(handle, OBJECT_ERRHANDLER, "errhandler", errhandler);

    if (err || !(*errhandler)->function || (*errhandler)->serves == serves) return err;
    return error_new(MPI_ERR_ERRHANDLER, "errhandler is for an MPI_%s\nMake one with MPI_%s_create_errhandler.",
                     noun((*errhandler)->serves), noun(serves));
}

static int check_holder(enum object_kind kind, const void *handle, struct holder **holder)
{
    const char *argument = kind == OBJECT_COMM   ? "comm"
                           : kind == OBJECT_WIN  ? "win"
                           : kind == OBJECT_FILE ? "file"
                                                 : "session";

    *holder = &holder_of_no_file;
    return kind == OBJECT_FILE && handle == MPI_FILE_NULL ? MPI_SUCCESS : check_handle(handle, kind, argument, holder);
}

static int set_errhandler(enum object_kind kind, const void *handle, MPI_Errhandler errhandler_handle)
{
    struct holder *holder;
    struct errhandler *errhandler;
    int err = check_holder(kind, handle, &holder);

    if (!err) err = check_errhandler(errhandler_handle, kind, &errhandler);
    if (err) return err;
    holder_set_errhandler(holder, errhandler);
    errhandler_note_choice(holder);
    return MPI_SUCCESS;
}

static int get_errhandler(enum object_kind kind, const void *handle, MPI_Errhandler *errhandler)
{
    struct holder *holder;
    int err = check_holder(kind, handle, &holder);

    if (err) return err;

    struct object *object = &holder->errhandler->object;
    *errhandler = object_is_predefined(object) ? object_handle(object) : object_hand_out(object_retain(object));
    return MPI_SUCCESS;
}

static int call_errhandler(enum object_kind kind, const void *handle, const char *call, int code)
{
    struct holder *holder;
    int err = check_holder(kind, handle, &holder);

    if (!err) errhandler_invoke(holder->errhandler, holder, call, code);
    return err;
}

int api_errhandler_free(MPI_Errhandler *handle)
{
    struct errhandler *errhandler;
    int err = check_handle(*handle, OBJECT_ERRHANDLER, "errhandler", &errhandler);

    if (err) return err;
    if (errhandler->function) object_take_back(errhandler);
    *handle = MPI_ERRHANDLER_NULL;
    return MPI_SUCCESS;
}

int api_comm_create_errhandler(MPI_Comm_errhandler_function *function, MPI_Errhandler *errhandler)
{
    return create_errhandler(OBJECT_COMM, (void (*)(void))function, errhandler);
}

int api_comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler)
{
    return set_errhandler(OBJECT_COMM, comm, errhandler);
}

int api_comm_get_errhandler(MPI_Comm comm, MPI_Errhandler *errhandler)
{
    return get_errhandler(OBJECT_COMM, comm, errhandler);
}

int api_comm_call_errhandler(MPI_Comm comm, int code)
{
    return call_errhandler(OBJECT_COMM, comm, "MPI_Comm_call_errhandler", code);
}

int api_win_create_errhandler(MPI_Win_errhandler_function *function, MPI_Errhandler *errhandler)
{
    return create_errhandler(OBJECT_WIN, (void (*)(void))function, errhandler);
}

int api_win_set_errhandler(MPI_Win win, MPI_Errhandler errhandler)
{
    return set_errhandler(OBJECT_WIN, win, errhandler);
}

int api_win_get_errhandler(MPI_Win win, MPI_Errhandler *errhandler)
{
    return get_errhandler(OBJECT_WIN, win, errhandler);
}

int api_win_call_errhandler(MPI_Win win, int code)
{
    return call_errhandler(OBJECT_WIN, win, "MPI_Win_call_errhandler", code);
}

int api_file_create_errhandler(MPI_File_errhandler_function *function, MPI_Errhandler *errhandler)
{
    return create_errhandler(OBJECT_FILE, (void (*)(void))function, errhandler);
}

int api_file_set_errhandler(MPI_File file, MPI_Errhandler errhandler)
{
    return set_errhandler(OBJECT_FILE, file, errhandler);
}

int api_file_get_errhandler(MPI_File file, MPI_Errhandler *errhandler)
{
    return get_errhandler(OBJECT_FILE, file, errhandler);
}

int api_file_call_errhandler(MPI_File file, int code)
{
    return call_errhandler(OBJECT_FILE, file, "MPI_File_call_errhandler", code);
}

int api_session_create_errhandler(MPI_Session_errhandler_function *function, MPI_Errhandler *errhandler)
{
    return create_errhandler(OBJECT_SESSION, (void (*)(void))function, errhandler);
}

int api_session_set_errhandler(MPI_Session session, MPI_Errhandler errhandler)
{
    return set_errhandler(OBJECT_SESSION, session, errhandler);
}

int api_session_get_errhandler(MPI_Session session, MPI_Errhandler *errhandler)
{
    return get_errhandler(OBJECT_SESSION, session, errhandler);
}

int api_session_call_errhandler(MPI_Session session, int code)
{
    return call_errhandler(OBJECT_SESSION, session, "MPI_Session_call_errhandler", code);
}
