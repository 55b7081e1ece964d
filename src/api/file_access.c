/* Reading and writing files. */
#include "api/check_file.h"
#include "core/status.h"
#include "io/access.h"

static const struct access_form read_at = {DIRECTION_READ, AT_OFFSET, false},
                                read_at_all = {DIRECTION_READ, AT_OFFSET, true},
                                read_next = {DIRECTION_READ, AT_POINTER, false},
                                read_all = {DIRECTION_READ, AT_POINTER, true},
                                read_shared = {DIRECTION_READ, AT_SHARED_POINTER, false},
                                read_ordered = {DIRECTION_READ, AT_SHARED_POINTER, true},
                                write_at = {DIRECTION_WRITE, AT_OFFSET, false},
                                write_at_all = {DIRECTION_WRITE, AT_OFFSET, true},
                                write_next = {DIRECTION_WRITE, AT_POINTER, false},
                                write_all = {DIRECTION_WRITE, AT_POINTER, true},
                                write_shared = {DIRECTION_WRITE, AT_SHARED_POINTER, false},
                                write_ordered = {DIRECTION_WRITE, AT_SHARED_POINTER, true};

static int check_readable(const struct file *file)
{
    if (!(file->amode & MPI_MODE_WRONLY)) return MPI_SUCCESS;
    return error_new(MPI_ERR_ACCESS, "the file was opened with MPI_MODE_WRONLY\nOpen it with MPI_MODE_RDWR.");
}

/* These faults are the same on every rank, so the others need not be told. */
static int check_form(MPI_File fh, const struct access_form *form, struct file **file)
{
    int err = check_file(fh, file);

    if (!err) err = form->direction == DIRECTION_READ ? check_readable(*file) : check_writable(*file);
    if (!err && form->place != AT_SHARED_POINTER) err = check_seekable(*file);
    if (err || !form->collective || !(*file)->split) return err;
    return error_new(MPI_ERR_IO, "a split collective access to the file has begun\nCall its _end first.");
}

static int check_data(MPI_Offset offset, const void *buf, MPI_Count count, MPI_Datatype datatype, struct buffer *data)
{
    int err = check_buffer(buf, count, datatype, data);

    return err ? err : check_not_negative(offset, MPI_ERR_ARG, "offset");
}

static int report(int err, MPI_Count bytes, MPI_Status *status)
{
    status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, bytes);
    return err;
}

static int run(const struct access_form *form, MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
               MPI_Datatype datatype, MPI_Status *status)
{
    struct file *file;
    struct buffer data;
    MPI_Count bytes = 0;
    int err = check_form(fh, form, &file);

    if (!err) err = access_run(file, *form, offset, &data, check_data(offset, buf, count, datatype, &data), &bytes);
    return report(err, bytes, status);
}

static int start(const struct access_form *form, MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                 MPI_Datatype datatype, MPI_Request *handle)
{
    struct request *request;
    struct file *file;
    struct buffer data;
    int err = check_form(fh, form, &file);

    if (!err) err = access_start(file, *form, offset, &data, check_data(offset, buf, count, datatype, &data), &request);
    *handle = err ? MPI_REQUEST_NULL : object_handle(&request->object);
    return err;
}

static int begin(const struct access_form *form, MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                 MPI_Datatype datatype)
{
    MPI_Request request;
    int err = start(form, fh, offset, buf, count, datatype, &request);

    if (err) return err;

    struct file *file = object_of(fh, OBJECT_FILE);

    file->split = object_of(request, OBJECT_REQUEST);
    file->split_form = form;
    return MPI_SUCCESS;
}

static int end(const struct access_form *form, MPI_File fh, MPI_Status *status)
{
    struct file *file;
    MPI_Count bytes;
    int err = check_file(fh, &file);

    if (err) return err;
    if (!file->split || file->split_form != form)
        return error_new(MPI_ERR_IO, "no such split collective access to the file has begun\nCall its _begin first.");
    err = access_finish(file->split, &bytes);
    file->split = NULL;
    return report(err, bytes, status);
}

int api_file_read_at(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count, MPI_Datatype datatype,
                     MPI_Status *status)
{
    return run(&read_at, fh, offset, buf, count, datatype, status);
}

int api_file_iread_at(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count, MPI_Datatype datatype,
                      MPI_Request *request)
{
    return start(&read_at, fh, offset, buf, count, datatype, request);
}

int api_file_read_at_all(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count, MPI_Datatype datatype,
                         MPI_Status *status)
{
    return run(&read_at_all, fh, offset, buf, count, datatype, status);
}

int api_file_iread_at_all(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count, MPI_Datatype datatype,
                          MPI_Request *request)
{
    return start(&read_at_all, fh, offset, buf, count, datatype, request);
}

int api_file_read_at_all_begin(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count, MPI_Datatype datatype)
{
    return begin(&read_at_all, fh, offset, buf, count, datatype);
}

int api_file_read_at_all_end(MPI_File fh, void *buf, MPI_Status *status)
{
    return end(&read_at_all, fh, status);
}

int api_file_read(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Status *status)
{
    return run(&read_next, fh, 0, buf, count, datatype, status);
}

int api_file_iread(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Request *request)
{
    return start(&read_next, fh, 0, buf, count, datatype, request);
}

int api_file_read_all(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Status *status)
{
    return run(&read_all, fh, 0, buf, count, datatype, status);
}

int api_file_iread_all(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Request *request)
{
    return start(&read_all, fh, 0, buf, count, datatype, request);
}

int api_file_read_all_begin(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype)
{
    return begin(&read_all, fh, 0, buf, count, datatype);
}

int api_file_read_all_end(MPI_File fh, void *buf, MPI_Status *status)
{
    return end(&read_all, fh, status);
}

int api_file_read_shared(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Status *status)
{
    return run(&read_shared, fh, 0, buf, count, datatype, status);
}

int api_file_iread_shared(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Request *request)
{
    return start(&read_shared, fh, 0, buf, count, datatype, request);
}

int api_file_read_ordered(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Status *status)
{
    return run(&read_ordered, fh, 0, buf, count, datatype, status);
}

int api_file_read_ordered_begin(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype)
{
    return begin(&read_ordered, fh, 0, buf, count, datatype);
}

int api_file_read_ordered_end(MPI_File fh, void *buf, MPI_Status *status)
{
    return end(&read_ordered, fh, status);
}

int api_file_write_at(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count, MPI_Datatype datatype,
                      MPI_Status *status)
{
    return run(&write_at, fh, offset, buf, count, datatype, status);
}

int api_file_iwrite_at(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count, MPI_Datatype datatype,
                       MPI_Request *request)
{
    return start(&write_at, fh, offset, buf, count, datatype, request);
}

int api_file_write_at_all(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count, MPI_Datatype datatype,
                          MPI_Status *status)
{
    return run(&write_at_all, fh, offset, buf, count, datatype, status);
}

int api_file_iwrite_at_all(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count, MPI_Datatype datatype,
                           MPI_Request *request)
{
    return start(&write_at_all, fh, offset, buf, count, datatype, request);
}

int api_file_write_at_all_begin(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count, MPI_Datatype datatype)
{
    return begin(&write_at_all, fh, offset, buf, count, datatype);
}

int api_file_write_at_all_end(MPI_File fh, const void *buf, MPI_Status *status)
{
    return end(&write_at_all, fh, status);
}

int api_file_write(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Status *status)
{
    return run(&write_next, fh, 0, buf, count, datatype, status);
}

int api_file_iwrite(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Request *request)
{
    return start(&write_next, fh, 0, buf, count, datatype, request);
}

int api_file_write_all(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Status *status)
{
    return run(&write_all, fh, 0, buf, count, datatype, status);
}

int api_file_iwrite_all(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Request *request)
{
    return start(&write_all, fh, 0, buf, count, datatype, request);
}

int api_file_write_all_begin(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype)
{
    return begin(&write_all, fh, 0, buf, count, datatype);
}

int api_file_write_all_end(MPI_File fh, const void *buf, MPI_Status *status)
{
    return end(&write_all, fh, status);
}

int api_file_write_shared(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Status *status)
{
    return run(&write_shared, fh, 0, buf, count, datatype, status);
}

int api_file_iwrite_shared(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Request *request)
{
    return start(&write_shared, fh, 0, buf, count, datatype, request);
}

int api_file_write_ordered(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Status *status)
{
    return run(&write_ordered, fh, 0, buf, count, datatype, status);
}

int api_file_write_ordered_begin(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype)
{
    return begin(&write_ordered, fh, 0, buf, count, datatype);
}

int api_file_write_ordered_end(MPI_File fh, const void *buf, MPI_Status *status)
{
    return end(&write_ordered, fh, status);
}
