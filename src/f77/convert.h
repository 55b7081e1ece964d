/* Converts arguments between Fortran and C. Integers, LOGICALs and statuses are alike in both, and need nothing:
 * those of 8 bytes have been narrowed by now (wide.h). */
#pragma once

#include "api/fortran.h"

#include <stdlib.h>

typedef void fortran_function(void);

/* In mpi_f08, ierror is optional. */
static inline void report(int err, int *ierror)
{
    if (ierror) *ierror = err;
}

static inline void *buffer_of(void *address)
{
    uintptr_t offset = (uintptr_t)address - (uintptr_t)&PMPI_Fortran_sentinels;

    if (likely(offset > offsetof(struct fortran_sentinels, buffer_automatic))) return address;
    return (void *)(offset / sizeof(int));
}

static inline void buffer_to_fortran(void **address)
{
    if (*address == MPI_BUFFER_AUTOMATIC) *address = &PMPI_Fortran_sentinels.buffer_automatic;
}

/* Either way of ignoring statuses is taken for the other, as in C. */
static inline void *status_of(void *status)
{
    uintptr_t offset = (uintptr_t)status - (uintptr_t)&PMPI_Fortran_sentinels.status_ignore;

    return offset <= sizeof(MPI_Status) ? MPI_STATUS_IGNORE : status;
}

int *weights_of(int *weights);

/* One space of integers serves all kinds of handle, so the functions for communicators do for all. */
static inline void *handle_of(int integer)
{
    return likely((unsigned)integer < PREDEFINED_HANDLES) ? (void *)(uintptr_t)integer : PMPI_Comm_fromint(integer);
}

/* Stores a result, unless the call failed and left it NULL. */
static inline void handle_store(void *handle, int *integer)
{
    if (likely(handle)) *integer = PMPI_Comm_toint(handle);
}

/* A call changes a handle that it was given only to a null handle. */
static inline void handle_update(void *handle, int *integer)
{
    if (handle && (uintptr_t)handle < PREDEFINED_HANDLES) *integer = (int)(uintptr_t)handle;
}

struct handles {
    MPI_Count count;
    void **items;
    void *few[64];
};

/* With no `integers`, makes room for results. */
void handles_begin(struct handles *handles, const int *integers, MPI_Count count);
void handles_store(const struct handles *handles, int *integers);
void handles_update(const struct handles *handles, int *integers);

static inline void handles_end(struct handles *handles)
{
    if (unlikely(handles->items != handles->few)) free(handles->items);
}

static inline void index_from_one(int *index)
{
    if (*index != MPI_UNDEFINED) ++*index;
}

void indices_from_one(int err, int *indices, const int *count);

enum { LONGEST_STRING = MPI_MAX_LIBRARY_VERSION_STRING };

/* Copies, for the caller to free: a name without trailing blanks, and a string without leading ones too. */
char *name_of(const char *characters, size_t length);
char *string_of(const char *characters, size_t length);

/* Cuts `string` or pads it with blanks. */
void string_store(const char *string, char *characters, size_t length);
