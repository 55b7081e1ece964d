/* Which files are MPI libraries, and what stands in for them. The loader's hook uses this too, so it calls nothing. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

#define LOADER_LIBRARY "libweft_loader.so"
#define WEFT_LIBRARY "libmpi_abi.so.1"

/* What mpiexec and the hook say after the name of a library. */
#define UNKNOWN_ABI ", whose ABI Weft does not know"
#define UNKNOWN_ABI_CURE "Build the program with Weft's mpicc, or for MPICH 3.1, Open MPI 3 or a later one."

/* `*` is any text. A library's name may go on with more of its version. */
static inline bool library_matches(const char *name, const char *pattern)
{
    if (*pattern == '*') return library_matches(name, pattern + 1) || (*name && library_matches(name + 1, pattern));
    if (!*pattern) return !*name || *name == '.';
    return *name == *pattern && library_matches(name + 1, pattern + 1);
}

/* The file in Weft's lib that is loaded in place of the library `name`, or NULL. */
static inline const char *library_stand_in(const char *name)
{
    static const struct {
        const char *pattern, *stand_in;
    } libraries[] = {
        {WEFT_LIBRARY, WEFT_LIBRARY},
        {"libmpi_fortran.so.1", "libmpi_fortran.so.1"},
        {"libmpi_fortran_i8.so.1", "libmpi_fortran_i8.so.1"},
#include "abi/libraries.def"
    };

    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (library_matches(name, libraries[i].pattern)) return libraries[i].stand_in;
    return NULL;
}

static inline bool library_is_unknown_mpi(const char *name)
{
    static const char *const mpis[] = {"libmpi.so", "libmpich.so", "libmpi_abi.so", "libmpi_ibm.so", "libmpi_ilp64.so"};

    for (size_t i = 0; i < COUNT_OF(mpis); i++)
        if (library_matches(name, mpis[i])) return !library_stand_in(name);
    return false;
}
