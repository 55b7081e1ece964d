/* One call on its way to Weft. Each function here takes an argument as the program passed it, and returns what Weft is
 * to get in its place. For a result, it notes what call_end has to bring back. A null pointer stays one, for Weft to
 * complain of. */
#pragma once

#include "abi/callbacks.h"
#include "f90/sections.h"

#pragma GCC visibility push(hidden)

enum direction { IN, OUT, INOUT };

struct call;

struct result {
    void (*bring_back)(const struct call *, const struct result *);
    void *theirs, *wefts;
    MPI_Count count;
    enum family family;
};

struct call {
    enum dialect dialect;
    int code; /* what Weft has returned */
    int result_count;
    size_t room_used;
    struct spill *spills;
    struct result results[6];
    _Alignas(void *) char room[4096];
};

#define BEGIN_CALL(dialect) \
    struct call call;       \
    call_begin(&call, dialect)

static inline void call_begin(struct call *call, enum dialect dialect)
{
    call->dialect = dialect;
    call->result_count = 0;
    call->room_used = 0;
    call->spills = NULL;
}

void *call_spill(struct call *call, size_t bytes);
void call_free_spills(struct call *call);

/* Memory that lasts until the call ends. */
static inline void *call_room(struct call *call, MPI_Count count, size_t size)
{
    size_t start = call->room_used, bytes = ROUND_UP((size_t)MAX(count, 0) * size, sizeof(void *));

    if (unlikely(bytes > sizeof call->room - start)) return call_spill(call, bytes);
    call->room_used += bytes;
    return call->room + start;
}

static inline void *call_expect(struct call *call, struct result result)
{
    call->results[call->result_count++] = result;
    return result.wefts;
}

/* Returns the program's error code. */
static inline int call_end(struct call *call, int code)
{
    call->code = code;
    for (int i = 0; i < call->result_count; i++) call->results[i].bring_back(call, &call->results[i]);
    if (unlikely(call->spills)) call_free_spills(call);
    return number_out(C, FAMILY_ERROR, code);
}

void bring_new_handles(const struct call *call, const struct result *result);
void bring_freed_handles(const struct call *call, const struct result *result);
void bring_numbers(const struct call *call, const struct result *result);
void bring_new_statuses(const struct call *call, const struct result *result);
void bring_changed_status(const struct call *call, const struct result *result);

/* Handles or integers that are passed by address: one, or an array. */
static inline void *items(struct call *call, enum dialect dialect, enum family family, enum direction direction,
                          const void *theirs, MPI_Count count)
{
    if (unlikely(!theirs)) return NULL;

    bool handles = is_handle(dialect, family);
    void *wefts = call_room(call, count, handles ? sizeof(void *) : sizeof(int));
    for (MPI_Count i = 0; i < count; i++) {
        if (handles)
            ((void **)wefts)[i] = direction == OUT ? NULL : handle_load(family, theirs, i);
        else
            ((int *)wefts)[i] = direction == OUT ? UNSET : number_in(dialect, family, ((const int *)theirs)[i]);
    }
    if (direction == IN) return wefts;

    __typeof__(bring_numbers) *bring_handles = direction == OUT ? bring_new_handles : bring_freed_handles;
    return call_expect(call,
                       (struct result){handles ? bring_handles : bring_numbers, (void *)theirs, wefts, count, family});
}

static inline void *statuses(struct call *call, enum dialect dialect, enum direction direction, const void *theirs,
                             MPI_Count count)
{
    if (!theirs || is_address(dialect, theirs, ADDRESS_STATUS_IGNORE) ||
        is_address(dialect, theirs, ADDRESS_STATUSES_IGNORE))
        return MPI_STATUS_IGNORE;

    MPI_Status *wefts = call_room(call, count, sizeof *wefts);
    if (direction == OUT)
        for (MPI_Count i = 0; i < count; i++) wefts[i].MPI_SOURCE = wefts[i].MPI_ERROR = UNSET;
    else
        status_load(theirs, wefts);
    if (direction == IN) return wefts;
    return call_expect(call, (struct result){direction == OUT ? bring_new_statuses : bring_changed_status,
                                             (void *)theirs, wefts, .count = count});
}

/* A buffer of mpi_f08. `spare` is room for a descriptor that stands in for it. */
static inline const struct descriptor *descriptor_in(const struct descriptor *array, struct descriptor *spare)
{
    if (unlikely(array->version))
        refuse("mpi_f08", "this program passes arrays in another way than gfortran does\n"
                          "Build it with gfortran, or with Weft's mpifort.");
    spare->base = address_in(FORTRAN, array->base, ADDRESS_BOTTOM, ADDRESS_BUFFER_AUTOMATIC);
    return likely(spare->base == array->base) ? array : spare;
}

/* A string for which the program may have less room than Weft expects, and its length. Both are cut to fit. */
char *string_out(struct call *call, char *theirs, int wefts_limit, int their_limit);
int *length_out(struct call *call, int *theirs, int their_limit);

/* The results that may hold constants: an attribute, the integers that made a datatype, and a detached buffer.
 * `narrow` says that Fortran's attribute is a default INTEGER. */
void *attribute_out(struct call *call, void *theirs, int keyval, int *flag, bool narrow);
int *contents_out(struct call *call, int *theirs, MPI_Datatype datatype);
void *detached_out(struct call *call, void *theirs);

/* Only the root knows how many codes a spawn gives. Any other rank has no programs, and is told only of success. */
int *errcodes_out(struct call *call, int *theirs, const int *counts, int programs);

/* The name of a port, which is packed where the program has too little room for it. `length` is Fortran's, and
 * becomes that of what is returned. */
char *port_in(struct call *call, const char *theirs, size_t *length);
char *port_out(struct call *call, char *theirs, size_t *length);

#pragma GCC visibility pop
