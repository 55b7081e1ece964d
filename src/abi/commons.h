/* Fortran's MPI_IN_PLACE and its kin are places in common blocks, and every library that includes mpif.h defines those
 * anew. Libraries that Python opens one by one would each keep their own, which the translation could not know.
 *
 * So the blocks have a library to themselves, which is made global. All that is opened later takes its blocks. What was
 * loaded together with the translation may have settled on others, so these also have names that nobody else defines.
 * Weft's own block is among them, since libmpi_fortran is opened later too. */
#pragma once

#include "api/fortran.h"

#define COMMONS_LIBRARY "libweft_commons.so"

#define COMMON(name, bytes)                \
    _Alignas(CACHE_LINE) char name[bytes]; \
    extern char weft_##name[bytes] __attribute__((alias(#name)));
