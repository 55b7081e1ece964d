/* Statuses in their three forms, and the services that libmpi_fortran uses. */
#include "api/fortran.h"

#include "api/check.h"
#include "api/fortran_section.h"
#include "api/languages.h"
#include "base/fortran_integer.h"
#include "base/lock.h"
#include "base/memory.h"
#include "core/request.h"
#include "datatype/op.h"
#include "datatype/predefined.h"
#include "diagnose/checks/check.h"
#include "object/topology.h"
#include "runtime/runtime.h"

/* Aligned as strictly as a compiler aligns a common block. */
_Alignas(CACHE_LINE) struct fortran_sentinels PMPI_Fortran_sentinels;

MPI_Fint *MPI_F_STATUS_IGNORE = (MPI_Fint *)&PMPI_Fortran_sentinels.status_ignore;
MPI_Fint *MPI_F_STATUSES_IGNORE = (MPI_Fint *)&PMPI_Fortran_sentinels.statuses_ignore;
MPI_F08_status *MPI_F08_STATUS_IGNORE = &PMPI_Fortran_sentinels.status_ignore;
MPI_F08_status *MPI_F08_STATUSES_IGNORE = &PMPI_Fortran_sentinels.statuses_ignore;

static bool is_ignored(const void *status)
{
    return !status || status == MPI_F_STATUS_IGNORE || status == MPI_F_STATUSES_IGNORE;
}

/* All three forms have the same layout. */
static int convert_status(const void *from, void *to)
{
    if (is_ignored(from) || is_ignored(to))
        return error_new(MPI_ERR_ARG, "a status that is ignored, or a null pointer, cannot be converted");
    memmove(to, from, sizeof(MPI_Status));
    return MPI_SUCCESS;
}

int api_status_c2f(const MPI_Status *from, MPI_Fint *to)
{
    return convert_status(from, to);
}

int api_status_c2f08(const MPI_Status *from, MPI_F08_status *to)
{
    return convert_status(from, to);
}

int api_status_f082c(const MPI_F08_status *from, MPI_Status *to)
{
    return convert_status(from, to);
}

int api_status_f082f(const MPI_F08_status *from, MPI_Fint *to)
{
    return convert_status(from, to);
}

int api_status_f2c(const MPI_Fint *from, MPI_Status *to)
{
    return convert_status(from, to);
}

int api_status_f2f08(const MPI_Fint *from, MPI_F08_status *to)
{
    return convert_status(from, to);
}

static void restore_lock(const int *held)
{
    lock_switch(*held);
}

/* The services have no entry points to lock for them. */
#define LOCK_UNTIL_RETURN __attribute__((cleanup(restore_lock), unused)) int held = lock_switch(LOCK_WHOLE)

static int raise_for(const struct fortran_call *call, int err)
{
    return api_raise(call->name, call->kind, object_handle_from_integer(call->handle), err);
}

static int refuse(const struct fortran_call *call, int error_class, const char *story)
{
    LOCK_UNTIL_RETURN;
    return raise_for(call, error_new(error_class, "%s", story));
}

static bool is_root(MPI_Comm handle, int root)
{
    const struct comm *comm = object_of(handle, OBJECT_COMM);

    return comm && comm->rank == root;
}

static int peers(MPI_Comm handle, enum fortran_peers which)
{
    const struct comm *comm = object_of(handle, OBJECT_COMM);

    if (comm && which == PEERS_ALL) return comm->remote_size;
    if (!comm || !comm->topology) return 0;
    return which == PEERS_SOURCES ? comm->topology->in.count : comm->topology->out.count;
}

static int dimensions(MPI_Comm handle)
{
    const struct comm *comm = object_of(handle, OBJECT_COMM);

    return comm && comm->topology && topology_is_cartesian(comm->topology) ? comm->topology->grid.dimensions : 0;
}

static void declare_integers(bool wide, bool found_other)
{
    static bool is_declared;

    if (found_other || (is_declared && wide != PMPI_Fortran_is_wide))
        runtime_abort(MPI_ERR_ABI,
                      wide ? "this program was linked for INTEGERs of 8 bytes, but a part of it was built for 4\n"
                             "Give mpifort -fdefault-integer-8 for all Fortran that uses MPI, or for none."
                           : "this program was compiled for INTEGERs of 8 bytes, but it or a library was linked for 4\n"
                             "Give mpifort -fdefault-integer-8 when it links, too.");
    if (wide && !is_declared) datatype_widen_fortran_defaults();
    is_declared = true;
    PMPI_Fortran_is_wide = wide;
}

static void adopt_function(void *handle)
{
    struct op *op = object_of(handle, OBJECT_OP);
    struct errhandler *errhandler = object_of(handle, OBJECT_ERRHANDLER);

    if (op) op->language = LANGUAGE_FORTRAN;
    if (errhandler) errhandler->language = LANGUAGE_FORTRAN;
}

static void adopt_keyval(int keyval, enum language language)
{
    LOCK_UNTIL_RETURN;
    keyval_set_language(keyval, language);
}

static enum object_kind kind_of_owner(const void *handle)
{
    return object_of(handle, OBJECT_COMM) ? OBJECT_COMM : object_of(handle, OBJECT_WIN) ? OBJECT_WIN : OBJECT_DATATYPE;
}

static void adopt_attribute(void *handle, int keyval, enum language language)
{
    LOCK_UNTIL_RETURN;
    mark_attribute(kind_of_owner(handle), language, handle, keyval);
}

static MPI_Aint attribute(void *handle, int keyval)
{
    LOCK_UNTIL_RETURN;
    void *value = NULL;

    get_attribute(kind_of_owner(handle), LANGUAGE_FORTRAN, handle, keyval, &value, &(int){0});
    return (MPI_Aint)value;
}

static int section_type(const struct fortran_call *call, const struct fortran_section *section, int partitions,
                        MPI_Count count, MPI_Datatype type, MPI_Datatype *result)
{
    LOCK_UNTIL_RETURN;
    int err = section_make_type(section, partitions, count, type, result);

    return err ? raise_for(call, err) : MPI_SUCCESS;
}

static void free_type(MPI_Datatype type)
{
    LOCK_UNTIL_RETURN;
    api_type_free(&type);
}

/* A watched request gets a class of its own, which tells the watcher and passes each call on. */
struct watched_class {
    struct request_class class;
    const struct request_class *original;
    struct fortran_watcher *watcher;
};

static struct watched_class *watched_class_of(const struct request *request)
{
    return (struct watched_class *)request->class;
}

static int start_watched(struct request *request)
{
    struct watched_class *watched = watched_class_of(request);

    watched->watcher->started(watched->watcher);
    return watched->original->start(request);
}

static int report_watched(struct request *request, MPI_Status *status)
{
    struct watched_class *watched = watched_class_of(request);

    watched->watcher->completed(watched->watcher);
    return watched->original->report ? watched->original->report(request, status) : MPI_SUCCESS;
}

static int destroy_watched(struct request *request)
{
    struct watched_class *watched = watched_class_of(request);

    request->class = watched->original;
    watched->watcher->destroyed(watched->watcher);
    free(watched);
    return request->class->destroy ? request->class->destroy(request) : MPI_SUCCESS;
}

static void watch(MPI_Request handle, struct fortran_watcher *watcher)
{
    LOCK_UNTIL_RETURN;
    struct request *request = object_of(handle, OBJECT_REQUEST);
    struct watched_class *watched = NEW(struct watched_class);

    handles_disown_buffers(request);
    watched->original = request->class;
    watched->watcher = watcher;
    watched->class = *watched->original;
    watched->class.keeps_to_lane = false;
    if (watched->class.start) watched->class.start = start_watched;
    watched->class.report = report_watched;
    watched->class.destroy = destroy_watched;
    request->class = &watched->class;
}

const struct fortran_services PMPI_Fortran = {
    .allocate = memory_zeroed,
    .refuse = refuse,
    .is_root = is_root,
    .peers = peers,
    .adopt_function = adopt_function,
    .adopt_keyval = adopt_keyval,
    .adopt_attribute = adopt_attribute,
    .attribute = attribute,
    .section_type = section_type,
    .free_type = free_type,
    .watch = watch,
    .dimensions = dimensions,
    .declare_integers = declare_integers,
};
