#include "shm/segment.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static rlim_t limit_of(int resource)
{
    struct rlimit limit;

    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

int segment_error(const char *doing)
{
    int error = errno;
    char cure[128] = "Give all ranks WEFT_SHM=0 to do without shared memory.";

    if (error == EMFILE)
        snprintf(cure, sizeof cure, "The limit on open files is %llu. Raise it with `ulimit -n`.",
                 (unsigned long long)limit_of(RLIMIT_NOFILE));
    else if (error == EFBIG)
        snprintf(cure, sizeof cure, "The limit on a file's size is %llu KiB. Raise it with `ulimit -f`.",
                 (unsigned long long)limit_of(RLIMIT_FSIZE) >> 10);
    else if (error == ENOMEM && limit_of(RLIMIT_AS) != RLIM_INFINITY)
        snprintf(cure, sizeof cure, "The limit on address space is %llu KiB. Raise it with `ulimit -v`.",
                 (unsigned long long)limit_of(RLIMIT_AS) >> 10);
    else if (error == ENOMEM || error == ENOSPC)
        snprintf(cure, sizeof cure, "Check the job's memory, and vm.max_map_count.");
    return error_new(MPI_ERR_NO_MEM, "cannot %s: %s\n%s", doing, strerror(error), cure);
}

static int sized_error(const char *verb, size_t bytes)
{
    char doing[64];

    snprintf(doing, sizeof doing, "%s %zu bytes of shared memory", verb, bytes);
    return segment_error(doing);
}

static bool add_file(struct segment *segment, size_t bytes)
{
    int descriptor = memfd_create("weft", MFD_CLOEXEC);

    if (descriptor < 0) return false;
    segment->descriptors[segment->shape.files++] = descriptor;
    return !ftruncate(descriptor, (off_t)bytes);
}

int segment_create(size_t bytes, struct segment *segment)
{
    size_t page = getpagesize(), per_file = MIN(limit_of(RLIMIT_FSIZE), INT64_MAX) / page * page;

    bytes = MAX(bytes, 1);
    segment->shape = (struct segment_shape){bytes, per_file, 0};

    bool works = per_file && (bytes - 1) / per_file < MOST_SEGMENT_FILES;
    if (!works) errno = EFBIG;
    for (size_t at = 0; works && at < bytes; at += per_file) works = add_file(segment, MIN(per_file, bytes - at));
    if (works) return MPI_SUCCESS;

    int err = sized_error("make", bytes);
    segment_close(segment);
    return err;
}

/* The kernel would try to commit any size, and kill something when it ran out. */
static bool could_fit(size_t bytes)
{
    struct sysinfo machine;

    errno = ENOMEM;
    return !sysinfo(&machine) && bytes / machine.mem_unit < machine.totalram + machine.totalswap;
}

int segment_commit(const struct segment *segment, size_t offset, size_t bytes)
{
    size_t per_file = segment->shape.bytes_per_file;

    if (!could_fit(segment->shape.bytes)) return sized_error("get", segment->shape.bytes);
    for (size_t at = offset, end = offset + bytes; at < end;) {
        size_t within = at % per_file, length = MIN(per_file - within, end - at);

        if (!fallocate(segment->descriptors[at / per_file], 0, (off_t)within, (off_t)length))
            at += length;
        else if (errno != EINTR)
            return sized_error("get", bytes);
    }
    return MPI_SUCCESS;
}

/* The first file is mapped over the whole length, which keeps the addresses for the others. */
int segment_map(const struct segment *segment, size_t bytes, void **base)
{
    const struct segment_shape *shape = &segment->shape;

    *base = NULL;
    bytes = MAX(bytes, 1);
    if (bytes > shape->bytes || !shape->bytes_per_file || (bytes - 1) / shape->bytes_per_file >= shape->files)
        return error_new(MPI_ERR_INTERN, "another process has shared less memory than was agreed");
    for (size_t file = 0, at = 0; at < bytes; file++, at += shape->bytes_per_file) {
        void *mapped = mmap(file ? (char *)*base + at : NULL, bytes - at, PROT_READ | PROT_WRITE,
                            MAP_SHARED | (file ? MAP_FIXED : 0), segment->descriptors[file], 0);
        if (mapped == MAP_FAILED) {
            int err = sized_error("map", bytes);
            segment_unmap(*base, bytes);
            *base = NULL;
            return err;
        }
        if (!file) *base = mapped;
    }
    return MPI_SUCCESS;
}

void *segment_map_privately(size_t bytes)
{
    void *memory = mmap(NULL, MAX(bytes, 1), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return memory == MAP_FAILED ? NULL : memory;
}

void segment_unmap(void *base, size_t bytes)
{
    if (base) munmap(base, MAX(bytes, 1));
}

void segment_close(struct segment *segment)
{
    while (segment->shape.files) close(segment->descriptors[--segment->shape.files]);
}
