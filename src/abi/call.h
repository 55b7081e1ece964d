/* One call on its way to Weft. Each function here takes an argument as the program passed it, and returns what Weft is
 * to get in its place. For a result, it notes what call_end has to bring back. A null pointer stays one, for Weft to
 * complain of. */
#pragma once

#include "abi/callbacks.h"
#include "f90/sections.h"

#pragma GCC visibility push(hidden)

enum { CALL_ROOM = 4096, MOST_RESULTS = 6 };

enum direction { IN, OUT, INOUT };

struct outcome {
    enum dialect dialect;
    int code; /* what Weft has returned */
};

struct result {
    void (*bring_back)(struct outcome, const struct result *);
    void *theirs, *wefts;
    MPI_Count count;
    enum family family;
};

/* Unless a function that is not inline gets its address, the compiler dissolves it, and the hot calls pay nothing for
 * it. */
struct call {
    enum dialect dialect;
    int result_count;
    size_t room_used;
    struct spill *spills;
    char *room;
    struct result results[MOST_RESULTS];
};

#define BEGIN_CALL(dialect)                \
    _Alignas(void *) char room[CALL_ROOM]; \
    struct call call;                      \
    call_begin(&call, dialect, room)

static inline void call_begin(struct call *call, enum dialect dialect, char *room)
{
    call->dialect = dialect;
    call->result_count = 0;
    call->room_used = 0;
    call->spills = NULL;
    call->room = room;
}

/* What does not fit in the room. */
struct spill {
    struct spill *next;
    void *bytes[];
};

struct spill *spill_new(struct spill *next, size_t bytes);
void spills_free(struct spill *first);

/* Memory that lasts until the call ends. */
static inline void *call_room(struct call *call, MPI_Count count, size_t size)
{
    size_t start = call->room_used, bytes = ROUND_UP((size_t)MAX(count, 0) * size, sizeof(void *));

    if (unlikely(bytes > CALL_ROOM - start)) return (call->spills = spill_new(call->spills, bytes))->bytes;
    call->room_used += bytes;
    return call->room + start;
}

static inline void *call_expect(struct call *call, struct result result)
{
    call->results[call->result_count++] = result;
    return result.wefts;
}

static inline void call_bring_back(const struct call *call, int which, int code)
{
    if (which >= call->result_count) return;

    struct result copy = call->results[which];
    copy.bring_back((struct outcome){call->dialect, code}, &copy);
}

/* Returns the program's error code. No hot call has more than two results, and a loop would hide them from the inliner.
 */
static inline int call_end(struct call *call, int code)
{
    call_bring_back(call, 0, code);
    call_bring_back(call, 1, code);
    for (int which = 2; which < call->result_count; which++) call_bring_back(call, which, code);
    if (unlikely(call->spills)) spills_free(call->spills);
    return number_out(C, FAMILY_ERROR, code);
}

static inline void bring_new_handles(struct outcome outcome, const struct result *result)
{
    void **handles = result->wefts;

    for (MPI_Count i = 0; i < result->count; i++)
        if (handles[i]) handle_save(result->family, result->theirs, i, handles[i]);
}

/* A call changes a handle that it was given only to a null handle. */
static inline void bring_freed_handles(struct outcome outcome, const struct result *result)
{
    void **handles = result->wefts;

    for (MPI_Count i = 0; i < result->count; i++)
        if (handles[i] && (uintptr_t)handles[i] < PREDEFINED_HANDLES)
            handle_save(result->family, result->theirs, i, handles[i]);
}

static inline void bring_new_statuses(struct outcome outcome, const struct result *result)
{
    for (MPI_Count i = 0; i < result->count; i++)
        status_save((char *)result->theirs + i * abi.status.size, (MPI_Status *)result->wefts + i);
}

void bring_numbers(struct outcome outcome, const struct result *result);
void bring_changed_status(struct outcome outcome, const struct result *result);

/* Handles or integers that are passed by address: one, or an array. */
static inline void *items(struct call *call, enum dialect dialect, enum family family, enum direction direction,
                          const void *theirs, MPI_Count count)
{
    bool handles = is_handle(dialect, family);
    void *wefts = likely(theirs) ? call_room(call, count, handles ? sizeof(void *) : sizeof(int)) : NULL;

    if (unlikely(!theirs)) count = 0;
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

/* In C, every ABI has one value for ignoring a status and for ignoring several. */
static inline bool is_ignored_status(enum dialect dialect, const void *theirs)
{
    return !theirs || is_address(dialect, theirs, ADDRESS_STATUS_IGNORE) ||
           (dialect == FORTRAN && is_address(dialect, theirs, ADDRESS_STATUSES_IGNORE));
}

static inline void *statuses(struct call *call, enum dialect dialect, enum direction direction, const void *theirs,
                             MPI_Count count)
{
    bool is_ignored = is_ignored_status(dialect, theirs);
    MPI_Status *wefts = is_ignored ? MPI_STATUS_IGNORE : call_room(call, count, sizeof *wefts);

    if (is_ignored) count = 0;
    if (direction == OUT)
        for (MPI_Count i = 0; i < count; i++) wefts[i].MPI_SOURCE = wefts[i].MPI_ERROR = UNSET;
    else if (count)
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
