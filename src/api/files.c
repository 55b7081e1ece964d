/* Opening and closing files, their views and pointers, and all else that moves no data. */
#include "api/check_file.h"
#include "comm/memory_kinds.h"

#include <stdio.h>

static int check_amode(int amode)
{
    int access = amode & (MPI_MODE_RDONLY | MPI_MODE_WRONLY | MPI_MODE_RDWR);
    int options = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE | MPI_MODE_UNIQUE_OPEN |
                  MPI_MODE_SEQUENTIAL | MPI_MODE_APPEND;
    const char *fault = NULL;

    if (amode & ~(access | options))
        fault = "has bits that are no mode of a file";
    else if (__builtin_popcount(access) != 1)
        fault = "needs exactly one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR";
    else if (access == MPI_MODE_RDONLY && amode & (MPI_MODE_CREATE | MPI_MODE_EXCL))
        fault = "may not join MPI_MODE_RDONLY with MPI_MODE_CREATE or MPI_MODE_EXCL";
    else if (access == MPI_MODE_RDWR && amode & MPI_MODE_SEQUENTIAL)
        fault = "may not join MPI_MODE_RDWR with MPI_MODE_SEQUENTIAL";
    return fault ? error_new(MPI_ERR_AMODE, "amode is %d, and %s", amode, fault) : MPI_SUCCESS;
}

int api_file_open(MPI_Comm handle, const char *filename, int amode, MPI_Info hints, MPI_File *fh)
{
    struct comm *comm;
    struct info *info;
    struct file *file;
    int err = check_comm(handle, &comm);

    *fh = MPI_FILE_NULL;
    if (err) return err;
    if (comm_is_inter(comm))
        return error_new(MPI_ERR_COMM, "comm is an intercommunicator\nJoin its groups with MPI_Intercomm_merge first.");
    err = check_hints(hints, &info);
    if (!err) err = check_amode(amode);
    err = file_open(comm, filename, amode, info, err, &file);
    if (!err) *fh = object_handle(&file->holder.object);
    return err;
}

int api_file_close(MPI_File *fh)
{
    struct file *file;
    int err = check_file(*fh, &file);

    if (err) return err;
    err = api_blame(&file->holder, file_close(file));
    object_take_back(file);
    *fh = MPI_FILE_NULL;
    return err;
}

int api_file_delete(const char *filename, MPI_Info hints)
{
    struct storage storage;
    struct info *info;
    int err = check_hints(hints, &info);

    if (err) return err;
    storage_init(&storage, filename);
    err = storage_delete(&storage);
    storage_clear(&storage);
    return err;
}

static int resize(MPI_File fh, MPI_Offset size, int (*how)(const struct storage *, MPI_Offset))
{
    struct file *file;
    int err = check_file(fh, &file);

    if (!err) err = check_writable(file);
    if (!err) err = check_seekable(file);
    return err ? err : file_resize(file, size, how, check_not_negative(size, MPI_ERR_ARG, "size"));
}

int api_file_set_size(MPI_File fh, MPI_Offset size)
{
    return resize(fh, size, storage_resize);
}

int api_file_preallocate(MPI_File fh, MPI_Offset size)
{
    return resize(fh, size, storage_reserve);
}

int api_file_get_size(MPI_File fh, MPI_Offset *size)
{
    struct file *file;
    int err = check_file(fh, &file);

    return err ? err : storage_size(&file->storage, size);
}

int api_file_sync(MPI_File fh)
{
    struct file *file;
    int err = check_file(fh, &file);

    return err ? err : file_sync(file);
}

int api_file_get_group(MPI_File fh, MPI_Group *group)
{
    struct file *file;
    int err = check_file(fh, &file);

    if (!err) *group = object_hand_out(object_retain(file->comm->local));
    return err;
}

int api_file_get_amode(MPI_File fh, int *amode)
{
    struct file *file;
    int err = check_file(fh, &file);

    if (!err) *amode = file->amode;
    return err;
}

int api_file_set_atomicity(MPI_File fh, int flag)
{
    struct file *file;
    int err = check_file(fh, &file);

    return err ? err : file_set_atomicity(file, flag);
}

int api_file_get_atomicity(MPI_File fh, int *flag)
{
    struct file *file;
    int err = check_file(fh, &file);

    if (!err) *flag = file->atomic;
    return err;
}

int api_file_set_info(MPI_File fh, MPI_Info hints)
{
    struct file *file;
    struct info *info;
    int err = check_file(fh, &file);

    if (err) return err;
    err = check_hints(hints, &info);
    return file_set_hints(file, info, err);
}

int api_file_get_info(MPI_File fh, MPI_Info *info_used)
{
    struct file *file;
    int err = check_file(fh, &file);

    if (err) return err;

    struct info *info = file_describe(file);

    info_set(info, MEMORY_KINDS, memory_kinds_of(file->comm));
    *info_used = object_handle(&info->object);
    return MPI_SUCCESS;
}

static int check_committed(MPI_Datatype handle, const char *argument, struct datatype **type)
{
    int err = check_handle(handle, OBJECT_DATATYPE, argument, type);

    if (err || (*type)->committed) return err;
    return error_new(MPI_ERR_TYPE, "%s is not committed\nCall MPI_Type_commit on it first.", argument);
}

static int check_displacement(const struct file *file, MPI_Offset disp)
{
    bool sequential = file->amode & MPI_MODE_SEQUENTIAL;

    if (sequential == (disp == MPI_DISPLACEMENT_CURRENT))
        return sequential ? MPI_SUCCESS : check_not_negative(disp, MPI_ERR_ARG, "disp");
    return error_new(MPI_ERR_ARG,
                     "disp is %" PRId64 "\nIt is MPI_DISPLACEMENT_CURRENT for files that were opened with "
                     "MPI_MODE_SEQUENTIAL, and for no others.",
                     disp);
}

static int check_representation(const char *datarep, const struct representation **representation)
{
    *representation = representation_named(datarep);
    if (*representation) return MPI_SUCCESS;
    return error_new(MPI_ERR_UNSUPPORTED_DATAREP,
                     "datarep is \"%.128s\"\nUse native, internal, external32, or one from MPI_Register_datarep.",
                     datarep);
}

int api_file_set_view(MPI_File fh, MPI_Offset disp, MPI_Datatype etype_handle, MPI_Datatype filetype_handle,
                      const char *datarep, MPI_Info hints)
{
    const struct representation *representation;
    struct datatype *etype, *filetype;
    struct view view = {0};
    struct file *file;
    struct info *info;
    int err = check_file(fh, &file);

    if (err) return err;
    err = check_hints(hints, &info);
    if (!err) err = check_displacement(file, disp);
    if (!err) err = check_committed(etype_handle, "etype", &etype);
    if (!err) err = check_committed(filetype_handle, "filetype", &filetype);
    if (!err) err = check_representation(datarep, &representation);
    if (!err) err = view_init(&view, disp, etype, filetype, representation, file_is_writable(file));
    return file_set_view(file, &view, info, err);
}

/* A derived type is duplicated, so that what the user does to it leaves the original alone. */
static int hand_out_copy(struct datatype *type, MPI_Datatype *handle)
{
    struct recipe recipe = {.combiner = MPI_COMBINER_DUP, .type_count = 1, .types = &type};
    struct datatype *copy = type->permanent ? object_retain(type) : NULL;
    int err = copy ? MPI_SUCCESS : datatype_create(&recipe, &copy);

    if (err) return err;
    datatype_commit(copy);
    *handle = datatype_hand_out(copy);
    object_release(copy);
    return MPI_SUCCESS;
}

int api_file_get_view(MPI_File fh, MPI_Offset *disp, MPI_Datatype *etype, MPI_Datatype *filetype, char *datarep)
{
    struct file *file;
    int err = check_file(fh, &file);

    if (!err) err = check_not_null(datarep, "datarep");
    if (!err) err = hand_out_copy(file->view.etype, etype);
    if (!err) err = hand_out_copy(file->view.filetype, filetype);
    if (err) return err;
    *disp = file->view.displacement;
    snprintf(datarep, MPI_MAX_DATAREP_STRING, "%s", file->view.representation->name);
    return MPI_SUCCESS;
}

int api_file_get_type_extent(MPI_File fh, MPI_Datatype datatype, MPI_Count *extent)
{
    struct datatype *type, *layout;
    struct file *file;
    int err = check_file(fh, &file);

    if (!err) err = check_datatype(datatype, &type);
    if (!err) err = representation_layout(file->view.representation, type, &layout);
    if (err) return err;
    *extent = layout->extent;
    object_release(layout);
    return MPI_SUCCESS;
}

int api_file_get_byte_offset(MPI_File fh, MPI_Offset offset, MPI_Offset *disp)
{
    struct file *file;
    MPI_Count position;
    int err = check_file(fh, &file);

    if (!err) err = check_not_negative(offset, MPI_ERR_ARG, "offset");
    if (!err) err = view_locate(&file->view, offset, 0, &position);
    if (!err) *disp = view_offset_of(&file->view, position);
    return err;
}

static int check_whence(int whence)
{
    if (whence == MPI_SEEK_SET || whence == MPI_SEEK_CUR || whence == MPI_SEEK_END) return MPI_SUCCESS;
    return error_new(MPI_ERR_ARG, "whence is %d\nUse MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END.", whence);
}

static int check_seekable_file(MPI_File fh, struct file **file)
{
    int err = check_file(fh, file);

    return err ? err : check_seekable(*file);
}

int api_file_seek(MPI_File fh, MPI_Offset offset, int whence)
{
    struct file *file;
    int err = check_seekable_file(fh, &file);

    if (!err) err = check_whence(whence);
    return err ? err : file_seek(file, offset, whence);
}

int api_file_seek_shared(MPI_File fh, MPI_Offset offset, int whence)
{
    struct file *file;
    int err = check_seekable_file(fh, &file);

    return err ? err : file_seek_shared(file, offset, whence, check_whence(whence));
}

int api_file_get_position(MPI_File fh, MPI_Offset *offset)
{
    struct file *file;
    int err = check_seekable_file(fh, &file);

    if (!err) *offset = file->pointer;
    return err;
}

int api_file_get_position_shared(MPI_File fh, MPI_Offset *offset)
{
    struct file *file;
    int err = check_seekable_file(fh, &file);

    return err ? err : shared_pointer_add(&file->shared, 0, offset);
}

static int register_datarep(const char *datarep, void (*read)(void), void (*write)(void), bool large,
                            MPI_Datarep_extent_function *extent, void *extra_state)
{
    struct representation representation = {"", REPRESENTATION_USER, read, write, large, extent, extra_state, NULL};
    size_t length = strlen(datarep);

    if (!length || length >= MPI_MAX_DATAREP_STRING)
        return error_new(MPI_ERR_ARG, "datarep has %zu characters, and needs 1 to %d", length,
                         MPI_MAX_DATAREP_STRING - 1);
    if (!extent) return error_new(MPI_ERR_ARG, "dtype_file_extent_fn is a null pointer");
    if (representation_named(datarep))
        return error_new(MPI_ERR_DUP_DATAREP, "there is a representation called \"%s\" already", datarep);
    memcpy(representation.name, datarep, length + 1);
    representation_register(&representation);
    return MPI_SUCCESS;
}

int api_register_datarep(const char *datarep, MPI_Datarep_conversion_function *read,
                         MPI_Datarep_conversion_function *write, MPI_Datarep_extent_function *extent, void *extra_state)
{
    return register_datarep(datarep, (void (*)(void))read, (void (*)(void))write, false, extent, extra_state);
}

int api_register_datarep_c(const char *datarep, MPI_Datarep_conversion_function_c *read,
                           MPI_Datarep_conversion_function_c *write, MPI_Datarep_extent_function *extent,
                           void *extra_state)
{
    return register_datarep(datarep, (void (*)(void))read, (void (*)(void))write, true, extent, extra_state);
}
