/* The predefined callbacks, and the C functions that stand in for Fortran's generalized requests and data
 * representations. The C library calls the other kinds of callback itself. They serve INTEGERs of either width. */
#include "base/fortran_integer.h"
#include "f77/export.h"
#include "f77/special.h"

static void copy_nothing(void *object, void *keyval, void *extra_state, void *in, void *out, void *flag, void *ierror)
{
    fortran_integer_store(flag, false);
    fortran_integer_store(ierror, MPI_SUCCESS);
}

static void copy_address(void *object, void *keyval, void *extra_state, MPI_Aint *in, MPI_Aint *out, void *flag,
                         void *ierror)
{
    *out = *in;
    fortran_integer_store(flag, true);
    fortran_integer_store(ierror, MPI_SUCCESS);
}

static void copy_integer(void *object, void *keyval, void *extra_state, void *in, void *out, void *flag, void *ierror)
{
    fortran_integer_store(out, fortran_integer_read(in));
    fortran_integer_store(flag, true);
    fortran_integer_store(ierror, MPI_SUCCESS);
}

static void delete_nothing(void *object, void *keyval, void *value, void *extra_state, void *ierror)
{
    fortran_integer_store(ierror, MPI_SUCCESS);
}

typedef void conversion_function(void *user, void *datatype, void *count, void *file, MPI_Offset *position,
                                 MPI_Aint *extra_state, void *ierror);

static void convert_nothing(void *user, void *datatype, void *count, void *file, MPI_Offset *position,
                            MPI_Aint *extra_state, void *ierror)
{
    fortran_integer_store(ierror, MPI_SUCCESS);
}

EXPORT(copy_nothing, MPI_COMM_NULL_COPY_FN, mpi_comm_null_copy_fn)
EXPORT(copy_nothing, MPI_TYPE_NULL_COPY_FN, mpi_type_null_copy_fn)
EXPORT(copy_nothing, MPI_WIN_NULL_COPY_FN, mpi_win_null_copy_fn)
EXPORT(copy_nothing, MPI_NULL_COPY_FN, mpi_null_copy_fn)
EXPORT(copy_address, MPI_COMM_DUP_FN, mpi_comm_dup_fn)
EXPORT(copy_address, MPI_COMM_DUP_WITH_INFO_FN, mpi_comm_dup_with_info_fn)
EXPORT(copy_address, MPI_COMM_IDUP_FN, mpi_comm_idup_fn)
EXPORT(copy_address, MPI_TYPE_DUP_FN, mpi_type_dup_fn)
EXPORT(copy_address, MPI_WIN_DUP_FN, mpi_win_dup_fn)
EXPORT(copy_integer, MPI_DUP_FN, mpi_dup_fn)
EXPORT(delete_nothing, MPI_COMM_NULL_DELETE_FN, mpi_comm_null_delete_fn)
EXPORT(delete_nothing, MPI_TYPE_NULL_DELETE_FN, mpi_type_null_delete_fn)
EXPORT(delete_nothing, MPI_WIN_NULL_DELETE_FN, mpi_win_null_delete_fn)
EXPORT(delete_nothing, MPI_NULL_DELETE_FN, mpi_null_delete_fn)
EXPORT(convert_nothing, MPI_CONVERSION_FN_NULL, mpi_conversion_fn_null)
EXPORT(convert_nothing, MPI_CONVERSION_FN_NULL_C, mpi_conversion_fn_null_c)

/* The callbacks get a copy of the extra state, since the caller's variable may be gone by then. Programs written for
 * other MPIs expect a callback's change to reach that variable, so a changed copy is written back. */
struct grequest {
    void (*query)(MPI_Aint *extra_state, void *status, void *ierror);
    void (*release)(MPI_Aint *extra_state, void *ierror);
    void (*cancel)(MPI_Aint *extra_state, void *complete, void *ierror);
    MPI_Aint extra_state, *variable;
};

static void keep_state(struct grequest *grequest, MPI_Aint extra_state)
{
    if (extra_state != grequest->extra_state) *grequest->variable = grequest->extra_state = extra_state;
}

static int query_grequest(void *context, MPI_Status *status)
{
    struct grequest *grequest = context;
    MPI_Aint extra_state = grequest->extra_state;
    union fortran_integer err = {.wide = MPI_SUCCESS};
    int *fields = (int *)status;
    int64_t wide[MPI_F_STATUS_SIZE];

    for (int i = 0; i < MPI_F_STATUS_SIZE; i++) wide[i] = fields[i];
    grequest->query(&extra_state, PMPI_Fortran_is_wide ? (void *)wide : status, &err);
    for (int i = 0; PMPI_Fortran_is_wide && i < MPI_F_STATUS_SIZE; i++) fields[i] = (int)wide[i];
    keep_state(grequest, extra_state);
    return fortran_integer_value(err);
}

static int release_grequest(void *context)
{
    struct grequest *grequest = context;
    MPI_Aint extra_state = grequest->extra_state;
    union fortran_integer err = {.wide = MPI_SUCCESS};

    grequest->release(&extra_state, &err);
    keep_state(grequest, extra_state);
    free(grequest);
    return fortran_integer_value(err);
}

static int cancel_grequest(void *context, int complete)
{
    struct grequest *grequest = context;
    MPI_Aint extra_state = grequest->extra_state;
    union fortran_integer flag = fortran_integer_of(complete != 0), err = {.wide = MPI_SUCCESS};

    grequest->cancel(&extra_state, &flag, &err);
    keep_state(grequest, extra_state);
    return fortran_integer_value(err);
}

int fortran_grequest_start(C_FUNCTION(Grequest_start), fortran_function *query, fortran_function *release,
                           fortran_function *cancel, MPI_Aint *extra_state, int *request)
{
    struct grequest *grequest = PMPI_Fortran.allocate(1, sizeof *grequest);
    MPI_Request result = NULL;

    *grequest = (struct grequest){(__typeof__(grequest->query))query, (__typeof__(grequest->release))release,
                                  (__typeof__(grequest->cancel))cancel, *extra_state, extra_state};
    int err = call(query_grequest, release_grequest, cancel_grequest, grequest, &result);

    if (err) free(grequest);
    handle_store(result, request);
    return err;
}

/* A representation stays registered as long as the process lives, and so does this. */
struct datarep {
    conversion_function *read, *write;
    void (*extent)(void *datatype, MPI_Aint *extent, MPI_Aint *extra_state, void *ierror);
    MPI_Aint extra_state;
};

static int convert(conversion_function *function, void *user, MPI_Datatype type, void *count, void *file,
                   MPI_Offset position, struct datarep *datarep)
{
    union fortran_integer handle = fortran_integer_of(PMPI_Type_toint(type)), err = {.wide = MPI_SUCCESS};

    function(user, &handle, count, file, &position, &datarep->extra_state, &err);
    return fortran_integer_value(err);
}

#define CONVERSION(name, direction, count_type)                                                                \
    static int name(void *user, MPI_Datatype type, count_type count, void *file, MPI_Offset at, void *datarep) \
    {                                                                                                          \
        void *given = PMPI_Fortran_is_wide ? (void *)&(MPI_Count){count} : &count;                             \
        return convert(((struct datarep *)datarep)->direction, user, type, given, file, at, datarep);          \
    }

CONVERSION(convert_read, read, int)
CONVERSION(convert_write, write, int)
CONVERSION(convert_read_large, read, MPI_Count)
CONVERSION(convert_write_large, write, MPI_Count)

static int file_extent(MPI_Datatype type, MPI_Aint *extent, void *context)
{
    struct datarep *datarep = context;
    union fortran_integer handle = fortran_integer_of(PMPI_Type_toint(type)), err = {.wide = MPI_SUCCESS};

    datarep->extent(&handle, extent, &datarep->extra_state, &err);
    return fortran_integer_value(err);
}

static conversion_function *conversion_of(fortran_function *function)
{
    conversion_function *conversion = (conversion_function *)function;

    if (IS_EXPORTED_AS(conversion, mpi_conversion_fn_null)) return NULL;
    return IS_EXPORTED_AS(conversion, mpi_conversion_fn_null_c) ? NULL : conversion;
}

static struct datarep *datarep_new(fortran_function *read, fortran_function *write, fortran_function *extent,
                                   MPI_Aint extra_state)
{
    struct datarep *datarep = PMPI_Fortran.allocate(1, sizeof *datarep);

    *datarep =
        (struct datarep){conversion_of(read), conversion_of(write), (__typeof__(datarep->extent))extent, extra_state};
    return datarep;
}

int fortran_register_datarep(C_FUNCTION(Register_datarep), const char *datarep, fortran_function *read,
                             fortran_function *write, fortran_function *extent, const MPI_Aint *extra_state,
                             size_t length)
{
    struct datarep *made = datarep_new(read, write, extent, *extra_state);
    char *name = string_of(datarep, length);
    int err = call(name, made->read ? convert_read : NULL, made->write ? convert_write : NULL, file_extent, made);

    if (err) free(made);
    free(name);
    return err;
}

int fortran_register_datarep_c(C_FUNCTION(Register_datarep_c), const char *datarep, fortran_function *read,
                               fortran_function *write, fortran_function *extent, const MPI_Aint *extra_state,
                               size_t length)
{
    struct datarep *made = datarep_new(read, write, extent, *extra_state);
    char *name = string_of(datarep, length);
    int err =
        call(name, made->read ? convert_read_large : NULL, made->write ? convert_write_large : NULL, file_extent, made);

    if (err) free(made);
    free(name);
    return err;
}
