/* Each fault has its error class, and a collective call fails on every rank. */
#include "support.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static int values[1000];

static int try_open(MPI_Comm comm, const char *name, int amode)
{
    MPI_File file;
    int code = MPI_File_open(comm, name, amode, MPI_INFO_NULL, &file);

    EXPECT_EQUAL(file == MPI_FILE_NULL, code != MPI_SUCCESS);
    if (!code) MPI_File_close(&file);
    return code;
}

static MPI_File open_returning(const char *name, int amode)
{
    MPI_File file;

    EXPECT_ERROR(MPI_File_open(MPI_COMM_WORLD, name, amode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    return file;
}

static MPI_File new_file(const char *name)
{
    return open_returning(name, MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE);
}

static void opening(void)
{
    const char *name = scratch_name();
    char text[MPI_MAX_ERROR_STRING], too_long[1000] = "";
    MPI_Comm world = MPI_COMM_WORLD;
    int length;

    EXPECT_ERROR(try_open(world, name, MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE);
    MPI_Error_string(MPI_File_delete(name, MPI_INFO_NULL), text, &length);
    EXPECT(strstr(text, name) && strstr(text, "No such file"));
    EXPECT_ERROR(try_open(world, ".", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);
    EXPECT_ERROR(try_open(world, memset(too_long, 'x', sizeof too_long - 1), MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);
    EXPECT_ERROR(try_open(MPI_COMM_NULL, name, MPI_MODE_RDONLY), MPI_ERR_COMM);
    EXPECT_ERROR(try_open(world, name, MPI_MODE_CREATE), MPI_ERR_AMODE);
    EXPECT_ERROR(try_open(world, name, MPI_MODE_RDONLY | MPI_MODE_CREATE), MPI_ERR_AMODE);
    EXPECT_ERROR(try_open(world, name, MPI_MODE_RDWR | MPI_MODE_SEQUENTIAL), MPI_ERR_AMODE);
    EXPECT_ERROR(try_open(world, name, MPI_MODE_RDWR | (world_rank ? MPI_MODE_WRONLY : 0)), MPI_ERR_AMODE);
    EXPECT_ERROR(try_open(world, name, world_rank ? MPI_MODE_RDWR : MPI_MODE_WRONLY), MPI_ERR_NOT_SAME);

    MPI_File file = new_file(name);

    EXPECT_ERROR(try_open(world, name, MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS);
    EXPECT_ERROR(try_open(world, world_rank == 1 ? "missing" : name, MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE);
    MPI_File_close(&file);
    EXPECT_ERROR(MPI_File_close(&file), MPI_ERR_FILE);
    EXPECT_ERROR(MPI_File_sync(MPI_FILE_NULL), MPI_ERR_FILE);
}

/* Without its capabilities, root too is bound by a file's permissions. */
static void *open_without_capabilities(void *name)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct capabilities[2];

    EXPECT(!syscall(SYS_capget, &header, capabilities));
    capabilities[0].effective = 0;
    EXPECT(!syscall(SYS_capset, &header, capabilities));
    EXPECT_ERROR(try_open(MPI_COMM_SELF, name, MPI_MODE_RDWR), MPI_ERR_ACCESS);
    EXPECT_ERROR(try_open(MPI_COMM_SELF, name, MPI_MODE_WRONLY), MPI_SUCCESS);
    return NULL;
}

/* In a thread of its own, because the kernel shuts one whose credentials have changed out of verbs for good. */
static void denied(void)
{
    const char *name = scratch_name();
    pthread_t thread;

    if (world_rank) return;
    close(open(name, O_CREAT | O_WRONLY, 0200));
    EXPECT(!pthread_create(&thread, NULL, open_without_capabilities, (void *)name));
    pthread_join(thread, NULL);
    EXPECT_ERROR(MPI_File_delete(name, MPI_INFO_NULL), MPI_SUCCESS);
}

static void access_modes(void)
{
    const char *name = scratch_name();
    MPI_File file = new_file(name), other = open_returning(name, MPI_MODE_RDONLY);

    EXPECT_ERROR(MPI_File_write_all(other, values, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_READ_ONLY);
    EXPECT_ERROR(MPI_File_set_size(other, 1), MPI_ERR_READ_ONLY);
    MPI_File_close(&other);
    other = open_returning(name, MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
    EXPECT_ERROR(MPI_File_read_shared(other, values, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ACCESS);
    EXPECT_ERROR(MPI_File_write(other, values, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_UNSUPPORTED_OPERATION);
    EXPECT_ERROR(MPI_File_seek_shared(other, 0, MPI_SEEK_SET), MPI_ERR_UNSUPPORTED_OPERATION);
    EXPECT_ERROR(MPI_File_set_view(other, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_ERR_ARG);
    MPI_File_close(&other);
    MPI_File_close(&file);
}

static int try_view(MPI_File file, int first, int second)
{
    MPI_Datatype type;

    MPI_Type_create_indexed_block(2, 2, (int[]){first, second}, MPI_INT, &type);
    MPI_Type_commit(&type);

    int code = MPI_File_set_view(file, 0, MPI_INT, type, "native", MPI_INFO_NULL);

    MPI_Type_free(&type);
    return code;
}

static void arguments(void)
{
    MPI_File file = new_file(scratch_name());
    MPI_Status *ignore = MPI_STATUS_IGNORE;

    EXPECT_ERROR(MPI_File_set_view(file, -5, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "xdr", MPI_INFO_NULL), MPI_ERR_UNSUPPORTED_DATAREP);
    EXPECT_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_SHORT, "native", MPI_INFO_NULL), MPI_ERR_TYPE);
    EXPECT_ERROR(try_view(file, -1, 4), MPI_ERR_IO);
    EXPECT_ERROR(try_view(file, 0, 1), MPI_ERR_IO);
    EXPECT_ERROR(try_view(file, world_rank == 1 ? 8 : 0, 4), MPI_ERR_IO);
    EXPECT_ERROR(try_view(file, 0, 4), MPI_SUCCESS);

    EXPECT_ERROR(MPI_File_write(file, values, 3, MPI_BYTE, ignore), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_File_write_at(file, -1, values, 1, MPI_INT, ignore), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_File_write_at(file, INT64_MAX / 5, values, 1, MPI_INT, ignore), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_File_write_all(file, values, world_rank == 1 ? -1 : 9, MPI_INT, ignore), MPI_ERR_COUNT);
    EXPECT_ERROR(MPI_File_read_ordered(file, world_rank ? values : NULL, 1, MPI_INT, ignore), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_File_seek(file, -1, MPI_SEEK_SET), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_File_seek(file, 0, SEEK_SET), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_File_seek_shared(file, -100, MPI_SEEK_CUR), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_File_set_info(file, world_rank ? MPI_INFO_NULL : (MPI_Info)MPI_COMM_WORLD), MPI_ERR_INFO);
    EXPECT_ERROR(MPI_File_set_size(file, -1), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_File_set_size(file, world_rank), MPI_ERR_NOT_SAME);
    EXPECT_ERROR(MPI_File_set_atomicity(file, world_rank), MPI_ERR_NOT_SAME);

    EXPECT_ERROR(MPI_File_write_all_end(file, values, ignore), MPI_ERR_IO);
    EXPECT_ERROR(MPI_File_write_all_begin(file, values, 1, MPI_INT), MPI_SUCCESS);
    EXPECT_ERROR(MPI_File_read_all_begin(file, values, 1, MPI_INT), MPI_ERR_IO);
    EXPECT_ERROR(MPI_File_read_all_end(file, values, ignore), MPI_ERR_IO);
    EXPECT_ERROR(MPI_File_write_all_end(file, values, ignore), MPI_SUCCESS);
    MPI_File_close(&file);
}

static void full_disk(void)
{
    MPI_File file = open_returning("/dev/full", MPI_MODE_WRONLY);
    MPI_Request request;
    MPI_Status status;

    EXPECT_ERROR(MPI_File_write(file, values, 1, MPI_INT, &status), MPI_ERR_NO_SPACE);
    EXPECT_EQUAL(count_of(&status, MPI_INT), 0);
    EXPECT_ERROR(MPI_File_write_shared(file, values, 1, MPI_INT, &status), MPI_ERR_NO_SPACE);
    EXPECT_ERROR(MPI_File_write_ordered(file, values, world_rank == 1, MPI_INT, &status), MPI_ERR_NO_SPACE);
    set_cyclic_view(file, 1, "native");
    EXPECT_ERROR(MPI_File_write_all(file, values, 1000, MPI_INT, &status), MPI_ERR_NO_SPACE);

    /* The file's error handler returns, where the communicator's would end the job. */
    EXPECT_ERROR(MPI_File_iwrite_all(file, values, 1000, MPI_INT, &request), MPI_SUCCESS);
    EXPECT_ERROR(MPI_Wait(&request, &status), MPI_ERR_NO_SPACE);
    EXPECT_ERROR(MPI_File_iwrite(file, values, 1, MPI_INT, &request), MPI_SUCCESS);
    EXPECT_ERROR(MPI_Wait(&request, &status), MPI_ERR_NO_SPACE);
    MPI_File_close(&file);
}

static void short_write(void)
{
    MPI_File file = new_file(scratch_name());
    struct rlimit before;

    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, before.rlim_max});

    int code = MPI_File_write(file, values, 1000, MPI_INT, MPI_STATUS_IGNORE);

    setrlimit(RLIMIT_FSIZE, &before);
    EXPECT_ERROR(code, MPI_ERR_IO);
    EXPECT_EQUAL(size_of(file), 100);
    MPI_File_close(&file);
}

TEST_MAIN(MPI_THREAD_SERIALIZED, CASE(opening), CASE(denied), CASE(access_modes), CASE(arguments), CASE(full_disk),
          CASE(short_write))
