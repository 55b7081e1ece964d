#include "api/raise.h"

#include "api/check.h"
#include "api/error_codes.h"
#include "base/clock.h"
#include "base/fortran_integer.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/text.h"
#include "comm/session.h"
#include "diagnose/rescue.h"
#include "diagnose/site.h"
#include "runtime/runtime.h"

#include <stdio.h>

#define LAUNCHERS_HEAD_START (500 * MILLISECOND)

typedef void c_handler(void *handle, int *code, ...);
typedef void fortran_handler(union fortran_integer *handle, union fortran_integer *code);

/* A reference, for this thread's next api_raise. */
static _Thread_local struct holder *blamed_holder;

static bool self_has_own_handler;

int api_blame(struct holder *holder, int err)
{
    if (err && holder && !blamed_holder) blamed_holder = object_retain(holder);
    return err;
}

struct errhandler *errhandler_initial(void)
{
    job_learn();

    int choice =
        text_find_choice(job.initial_errhandler ? job.initial_errhandler : "", "mpi_errors_return|mpi_errors_abort");

    return errhandler_predefined(choice == 0   ? MPI_ERRORS_RETURN
                                 : choice == 1 ? MPI_ERRORS_ABORT
                                               : MPI_ERRORS_ARE_FATAL);
}

void errhandler_note_choice(const struct holder *holder)
{
    if (holder == object_of(MPI_COMM_SELF, OBJECT_COMM)) self_has_own_handler = true;
}

/* Before MPI 4 such errors went to MPI_COMM_WORLD, and most programs still set a handler only there. */
static struct holder *holder_of_last_resort(void)
{
    return object_of(self_has_own_handler ? MPI_COMM_SELF : MPI_COMM_WORLD, OBJECT_COMM);
}

/* NULL outside the world model, when the handle names nothing. */
static struct holder *holder_to_blame(enum object_kind kind, const void *handle)
{
    struct holder *holder = blamed_holder ? blamed_holder : object_of(handle, kind);

    if (!holder) return kind == OBJECT_FILE ? &holder_of_no_file : holder_of_last_resort();

    struct comm *comm = object_of(holder, OBJECT_COMM);
    return comm && comm->errors_to ? comm->errors_to : holder;
}

static _Noreturn void abort_with(const char *call, int code)
{
    char text[MPI_MAX_ERROR_STRING];
    int error_class = error_code_class(code);

    if (!error_code_describe(code, text)) snprintf(text, sizeof text, "the program's own error %d", code);

    /* A peer's sockets close before its launcher hears of its death, which is the cause that the user needs. */
    if (error_class == MPI_ERR_PROC_ABORTED) nanosleep(&(struct timespec){.tv_nsec = LAUNCHERS_HEAD_START}, NULL);
    rescue_now();
    runtime_abort(error_is_class(error_class) ? error_class : 1,
                  site_add_callers(error_story(code) ? text : memory_format("%s: %s", call, text)));
}

int errhandler_invoke(struct errhandler *errhandler, struct holder *holder, const char *call, int code)
{
    void (*function)(void) = errhandler->function;
    void *no_holder = errhandler->serves == OBJECT_SESSION ? (void *)MPI_SESSION_NULL : (void *)MPI_COMM_NULL;
    void *handle = holder ? object_handle(&holder->object) : no_holder;

    if (errhandler == errhandler_predefined(MPI_ERRORS_RETURN)) return error_code_for_program(code);
    if (!function) abort_with(call, code);
    code = error_code_for_program(code);

    bool lent = holder && object_lend(&holder->object);
    if (errhandler->language == LANGUAGE_C) {
        UNLOCKED(((c_handler *)function)(&handle, &code));
    } else {
        union fortran_integer integer = fortran_integer_of(object_handle_to_integer(handle));
        union fortran_integer given = fortran_integer_of(code);
        UNLOCKED(((fortran_handler *)function)(&integer, &given));
        code = fortran_integer_value(given);
    }
    if (lent) object_take_back(holder);
    return code;
}

int api_raise(const char *call, enum object_kind kind, const void *handle, int err)
{
    if (lock_is_split()) lock_switch(LOCK_WHOLE); /* for the rest of the call */

    bool handler_is_given = kind == OBJECT_ERRHANDLER && error_class_of(err) != MPI_ERR_ERRHANDLER;
    struct errhandler *errhandler = handler_is_given ? object_of(handle, kind) : NULL;
    struct holder *holder = errhandler ? NULL : holder_to_blame(kind, kind == OBJECT_ERRHANDLER ? NULL : handle);

    if (!errhandler) errhandler = holder ? holder->errhandler : errhandler_initial();
    object_retain(errhandler);
    object_retain(holder);
    object_release(blamed_holder);
    blamed_holder = NULL;

    err = error_add_context(err, call);
    err = errhandler_invoke(errhandler, holder, call, err);
    object_release(errhandler);
    object_release(holder);
    return err;
}
