/* Versions, the clock, the processor's name and memory. */
#include "api/check.h"
#include "base/clock.h"
#include "base/text.h"
#include "runtime/runtime.h"

#include <stdio.h>
#include <stdlib.h>

int api_get_version(int *version, int *subversion)
{
    *version = MPI_VERSION;
    *subversion = MPI_SUBVERSION;
    return MPI_SUCCESS;
}

int api_get_library_version(char *version, int *length)
{
    *length = sprintf(version, "Weft %s (MPI %d.%d, standard ABI %d.%d)", WEFT_VERSION, MPI_VERSION, MPI_SUBVERSION,
                      MPI_ABI_VERSION, MPI_ABI_SUBVERSION);
    return MPI_SUCCESS;
}

int api_get_processor_name(char *name, int *length)
{
    *length = sprintf(name, "%.*s", MPI_MAX_PROCESSOR_NAME - 1, job.host);
    return MPI_SUCCESS;
}

double api_wtime(void)
{
    return (double)clock_now() / SECOND;
}

double api_wtick(void)
{
    struct timespec resolution;

    clock_getres(CLOCK_MONOTONIC, &resolution);
    return (double)resolution.tv_sec + (double)resolution.tv_nsec / SECOND;
}

/* It exists for profiling libraries to intercept. */
int api_pcontrol(int level)
{
    return MPI_SUCCESS;
}

int api_alloc_mem(MPI_Aint size, MPI_Info info, void *base)
{
    struct info *hints;
    int64_t alignment = CACHE_LINE;
    int err = check_not_negative(size, MPI_ERR_SIZE, "size");

    if (!err) err = check_hints(info, &hints);
    if (!err) err = check_not_null(base, "baseptr");
    if (err) return err;

    const char *wanted = info_get(hints, "mpi_minimum_memory_alignment");
    if (wanted && (!text_parse_size(wanted, &alignment) || alignment & (alignment - 1)))
        return error_new(MPI_ERR_INFO_VALUE, "mpi_minimum_memory_alignment is \"%.100s\"\nGive a power of two.",
                         wanted);
    if (posix_memalign(base, MAX(alignment, CACHE_LINE), MAX(size, 1)))
        return error_new(MPI_ERR_NO_MEM, "cannot allocate %" PRIdPTR " bytes", size);
    return MPI_SUCCESS;
}

int api_free_mem(void *base)
{
    free(base);
    return MPI_SUCCESS;
}
