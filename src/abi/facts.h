/* What a table says of its ABI. Each translating library has one `abi`, generated from its table. */
#pragma once

#include "base/compiler.h"

#include <mpi.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* A value means something only within its family. */
enum family {
    FAMILY_COMM = 1,
    FAMILY_DATATYPE,
    FAMILY_ERRHANDLER,
    FAMILY_FILE,
    FAMILY_GROUP,
    FAMILY_INFO,
    FAMILY_MESSAGE,
    FAMILY_OP,
    FAMILY_REQUEST,
    FAMILY_SESSION,
    FAMILY_WIN, /* the last of the handles */
    FAMILY_RANK,
    FAMILY_TAG,
    FAMILY_ERROR,
    FAMILY_KEYVAL,
    FAMILY_THREAD,
    FAMILY_ORDER,
    FAMILY_DISTRIBUTION,
    FAMILY_DARG,
    FAMILY_COMBINER,
    FAMILY_TYPECLASS,
    FAMILY_COMPARISON,
    FAMILY_TOPOLOGY,
    FAMILY_SPLIT,
    FAMILY_LOCK,
    FAMILY_FLAVOR,
    FAMILY_MODEL,
    FAMILY_ASSERTION, /* these two are sets of bits */
    FAMILY_AMODE,
    FAMILY_WHENCE,
    FAMILY_DISPLACEMENT,
    FAMILY_VERBOSITY,
    FAMILY_BINDING,
    FAMILY_SCOPE,
    FAMILY_VARIABLE_CLASS,
    FAMILY_SAFETY,
    FAMILY_ORDERING,
    FAMILY_STATUS, /* has no constants; it only describes a callback's argument */
    FAMILIES
};

struct constant {
    enum family family;
    intptr_t wefts, c;
    int fortran;
};

/* The addresses with a special meaning. Those that one parameter may take are neighbours. */
enum address {
    ADDRESS_BOTTOM,
    ADDRESS_IN_PLACE,
    ADDRESS_BUFFER_AUTOMATIC,
    ADDRESS_STATUS_IGNORE,
    ADDRESS_STATUSES_IGNORE,
    ADDRESS_ERRCODES_IGNORE,
    ADDRESS_ARGV_NULL,
    ADDRESS_ARGVS_NULL,
    ADDRESS_UNWEIGHTED,
    ADDRESS_WEIGHTS_EMPTY,
    ADDRESS_T_PVAR_ALL_HANDLES,
    ADDRESSES
};

extern const struct abi {
    const char *title;
    intptr_t handle_mask; /* -1 if C's handles are addresses; else they are integers, but for files */
    const struct constant *constants;
    size_t constant_count;
    struct {
        int size, source, tag, error, bytes;
        int cancelled; /* or 0, if that is the lowest bit of the high half of `bytes` */
    } status;
    struct {
        int MAX_DATAREP_STRING, MAX_ERROR_STRING, MAX_INFO_KEY, MAX_LIBRARY_VERSION_STRING, MAX_OBJECT_NAME;
        int MAX_PORT_NAME, MAX_PROCESSOR_NAME;
    } limits;
    struct {
        bool exists;
        const void *c, *fortran, *f08;
        const void *shared; /* Fortran's, in the libraries that were opened later: see commons.h */
    } addresses[ADDRESSES];
} abi;

/* Ends the job with one message, whatever the error handlers are. */
_Noreturn COLD PRINTF_LIKE(2) void refuse(const char *call, const char *format, ...);
_Noreturn COLD void refuse_extension(const char *name);

#pragma GCC visibility pop

/* How gfortran describes a type, to a program that holds one as CLASS(*). */
struct fortran_type {
    int hash;
    size_t size;
    const void *parent, *initial_value;
    void (*copy)(const void *from, void *to);
    const void *finalizer, *deallocator;
};

/* The exported symbols of a table. Programs may have copies of the variables, and then theirs are the ones that count.
 */
#define DATA(name, bytes) _Alignas(CACHE_LINE) char name[bytes];
#define POINTER(name, address) void *pointer_##name __asm__(#name) = address;
#define INTEGER(name, value) const int name = (int)value;
#define FORTRAN_TYPE(name, bytes)                       \
    static void copy_##name(const void *from, void *to) \
    {                                                   \
        __builtin_memcpy(to, from, bytes);              \
    }                                                   \
    const struct fortran_type name = {__LINE__, bytes, .copy = copy_##name};
#define REFUSED(name)            \
    void name(void)              \
    {                            \
        refuse_extension(#name); \
    }
