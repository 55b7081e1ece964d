#include "f77/wide.h"

#include "f90/sections.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

/* What a copy of a result holds until the call writes it. No result has this value, since no input may. */
enum { UNWRITTEN = INT_MIN };

struct call {
    const struct wide_procedure *procedure;
    bool is_large;
    void *given[MOST_WORDS], *passed[MOST_WORDS];
    int64_t copied[MOST_WORDS]; /* the integers of each argument that are in `passed` */
    void *unused;
    size_t taken;
    int few[128];
};

static bool fits(int64_t value)
{
    return value > UNWRITTEN && value <= INT_MAX;
}

static int clamped(int64_t value)
{
    return fits(value) ? (int)value : INT_MAX;
}

static int64_t value_at(const struct call *call, int at)
{
    return *(const int64_t *)call->given[at];
}

static MPI_Comm comm_at(const struct call *call, int at)
{
    return handle_of(clamped(value_at(call, at)));
}

/* ---- Sentinels ---- */

static bool is_sentinel(const void *address)
{
    return (uintptr_t)address - (uintptr_t)&PMPI_Fortran_wide_sentinels <= offsetof(struct wide_sentinels, argvs_null);
}

static void *narrow_sentinel(const void *address)
{
    size_t offset = (uintptr_t)address - (uintptr_t)&PMPI_Fortran_wide_sentinels;

    return (char *)&PMPI_Fortran_sentinels + offset - MIN(offset, offsetof(struct wide_sentinels, argv_null)) / 2;
}

static void *narrow_descriptor(struct descriptor *array)
{
    static struct descriptor bottom = {.base = &PMPI_Fortran_sentinels.bottom},
                             in_place = {.base = &PMPI_Fortran_sentinels.in_place},
                             automatic = {.base = &PMPI_Fortran_sentinels.buffer_automatic};

    if (array->base == &PMPI_Fortran_wide_sentinels.bottom) return &bottom;
    if (array->base == &PMPI_Fortran_wide_sentinels.in_place) return &in_place;
    return array->base == &PMPI_Fortran_wide_sentinels.buffer_automatic ? &automatic : array;
}

static bool is_in_place(const struct call *call)
{
    bool is_described = call->procedure->arguments[0].kind == WIDE_DESCRIPTOR;

    return (is_described ? ((struct descriptor *)call->given[0])->base : call->given[0]) ==
           &PMPI_Fortran_wide_sentinels.in_place;
}

/* ---- Lengths ---- */

static int64_t sum_of_copy(const struct call *call, int at)
{
    int64_t sum = 0;

    for (int64_t i = 0; i < call->copied[at]; i++) sum += ((int *)call->passed[at])[i];
    return sum;
}

static int64_t items_in(const struct call *call, const struct wide_argument *argument)
{
    int other = argument->other, root = argument->root;

    if (root && !PMPI_Fortran.is_root(comm_at(call, root + 1), clamped(value_at(call, root)))) return 0;
    if (argument->unless_in_place && is_in_place(call)) return 0;
    switch (argument->length) {
    case LENGTH_VALUE: return value_at(call, other);
    case LENGTH_SUM: return sum_of_copy(call, other);
    case LENGTH_LAST: return call->copied[other] ? ((int *)call->passed[other])[call->copied[other] - 1] : 0;
    case LENGTH_DIMENSIONS: return PMPI_Fortran.dimensions(comm_at(call, other));
    case LENGTH_PEERS_ALL: return PMPI_Fortran.peers(comm_at(call, other), PEERS_ALL);
    case LENGTH_PEERS_SOURCES: return PMPI_Fortran.peers(comm_at(call, other), PEERS_SOURCES);
    case LENGTH_PEERS_DESTINATIONS: return PMPI_Fortran.peers(comm_at(call, other), PEERS_DESTINATIONS);
    default: return 1;
    }
}

/* The large-count form is kept for need: a datatype that it makes can be decoded only in that form. */
static bool needs_large_form(const struct call *call)
{
    const struct wide_procedure *procedure = call->procedure;

    if (!procedure->narrow || !procedure->large) return !procedure->narrow;
    for (int at = 0; at < procedure->count; at++) {
        if (procedure->arguments[at].kind != WIDE_COUNT) continue;
        for (int64_t i = 0, items = items_in(call, &procedure->arguments[at]); i < items; i++)
            if (!fits(((int64_t *)call->given[at])[i])) return true;
    }
    return false;
}

/* ---- On the way in ---- */

static COLD int refuse(const struct call *call, const struct wide_argument *argument, int64_t value)
{
    const struct wide_procedure *procedure = call->procedure;
    struct fortran_call where = {procedure->name, OBJECT_COMM, 0};
    char story[MPI_MAX_ERROR_STRING];

    if (procedure->holder_kind) {
        where.kind = procedure->holder_kind;
        where.handle = clamped(value_at(call, procedure->holder));
    }
    snprintf(story, sizeof story,
             "%s %s %" PRId64 ", and must be within %d of zero\n"
             "Only counts and displacements may be larger. Is it a default INTEGER, of 8 bytes, and has it been set?",
             argument->name, argument->length == LENGTH_ONE ? "is" : "holds", value, INT_MAX);
    return PMPI_Fortran.refuse(&where, MPI_ERR_ARG, story);
}

static int *room_for(struct call *call, size_t integers)
{
    if (integers > COUNT_OF(call->few) - call->taken) return PMPI_Fortran.allocate(integers, sizeof(int));
    call->taken += integers;
    return call->few + call->taken - integers;
}

static bool is_allocated(const struct call *call, int at)
{
    return call->copied[at] && (uintptr_t)call->passed[at] - (uintptr_t)call->few >= sizeof call->few;
}

/* A status is copied in even as a result, because a call leaves some of its fields alone. */
static int copy_in(struct call *call, int at)
{
    const struct wide_argument *argument = &call->procedure->arguments[at];
    const int64_t *wide = call->given[at];
    int64_t items = items_in(call, argument), integers = MAX(items, 0) * argument->width;
    int *copy = call->passed[at] = room_for(call, integers);

    call->copied[at] = integers;
    for (int64_t i = 0; i < integers; i++) {
        if (argument->kind == WIDE_STATUS)
            copy[i] = (int)wide[i];
        else if (argument->direction == WIDE_OUT)
            copy[i] = UNWRITTEN;
        else if (argument->kind == WIDE_LOGICAL)
            copy[i] = wide[i] != 0;
        else if (argument->kind == WIDE_CLAMPED || fits(wide[i]))
            copy[i] = clamped(wide[i]);
        else
            return refuse(call, argument, wide[i]);
    }
    return MPI_SUCCESS;
}

struct lasting {
    struct fortran_watcher watcher;
    int64_t *variable;
    int value;
};

static void return_lasting(struct fortran_watcher *watcher)
{
    struct lasting *lasting = CONTAINER_OF(watcher, struct lasting, watcher);

    *lasting->variable = lasting->value;
}

static void free_lasting(struct fortran_watcher *watcher)
{
    free(CONTAINER_OF(watcher, struct lasting, watcher));
}

static int begin_lasting(struct call *call, int at)
{
    int64_t value = value_at(call, at);

    if (!fits(value)) return refuse(call, &call->procedure->arguments[at], value);

    struct lasting *lasting = PMPI_Fortran.allocate(1, sizeof *lasting);
    *lasting = (struct lasting){{.completed = return_lasting, .destroyed = free_lasting}, call->given[at], (int)value};
    call->passed[at] = &lasting->value;
    return MPI_SUCCESS;
}

static int pass(struct call *call, int at)
{
    enum wide_kind kind = call->procedure->arguments[at].kind;
    void *given = call->given[at];

    call->passed[at] = given;
    call->copied[at] = 0;
    if (unlikely(is_sentinel(given)))
        call->passed[at] = narrow_sentinel(given);
    else if (kind == WIDE_DESCRIPTOR)
        call->passed[at] = narrow_descriptor(given);
    else if (kind == WIDE_UNUSED)
        call->passed[at] = &call->unused;
    else if (kind == WIDE_ERRCODES)
        call->passed[at] = &PMPI_Fortran_sentinels.errcodes_ignore;
    else if (kind == WIDE_LASTING)
        return begin_lasting(call, at);
    else if (kind >= WIDE_INTEGER && !(kind == WIDE_COUNT && call->is_large))
        return copy_in(call, at);
    return MPI_SUCCESS;
}

/* ---- On the way out ---- */

/* Only changes are written, since even an argument that may change can be a constant, such as MPI_REQUEST_NULL. */
static void copy_out(const struct call *call, int at)
{
    const struct wide_argument *argument = &call->procedure->arguments[at];
    bool was_read = argument->direction == WIDE_INOUT;
    const int *copy = call->passed[at];
    int64_t *wide = call->given[at];

    for (int64_t i = 0; i < call->copied[at]; i++)
        if (argument->kind == WIDE_STATUS || copy[i] != (was_read ? clamped(wide[i]) : UNWRITTEN)) wide[i] = copy[i];
}

/* Either all processes start or none does. The argument before is the communicator that reaches them. */
static void store_errcodes(const struct call *call, int at, int err)
{
    int error_class = MPI_SUCCESS;

    if (err) PMPI_Error_class(err, &error_class);
    if (err && error_class != MPI_ERR_SPAWN) return;

    int64_t count = err ? sum_of_copy(call, call->procedure->arguments[at].other)
                        : PMPI_Fortran.peers(comm_at(call, at - 1), PEERS_ALL);
    for (int64_t i = 0; i < count; i++) ((int64_t *)call->given[at])[i] = error_class;
}

static void end_lasting(const struct call *call, int at, int err)
{
    struct lasting *lasting = CONTAINER_OF(call->passed[at], struct lasting, value);

    if (err)
        free(lasting);
    else
        PMPI_Fortran.watch(handle_of(*(int *)call->passed[at + 1]), &lasting->watcher);
}

static void give_back(const struct call *call, int at, int err)
{
    const struct wide_argument *argument = &call->procedure->arguments[at];
    void **given = call->given[at];

    if (argument->direction == WIDE_IN || is_sentinel(given)) return;
    if (argument->kind == WIDE_DETACHED && !err && *given == &PMPI_Fortran_sentinels.buffer_automatic)
        *given = &PMPI_Fortran_wide_sentinels.buffer_automatic;
    else if (argument->kind == WIDE_ERRCODES)
        store_errcodes(call, at, err);
    else if (argument->kind == WIDE_LASTING)
        end_lasting(call, at, err);
    else
        copy_out(call, at);
}

/* Every argument of an entry point is one word, and it ignores those beyond its own. */
static void enter(fortran_function *entry, void *const word[MOST_WORDS])
{
    typedef void any_entry(void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, void *,
                           void *, void *, void *);

    ((any_entry *)entry)(word[0], word[1], word[2], word[3], word[4], word[5], word[6], word[7], word[8], word[9],
                         word[10], word[11], word[12], word[13]);
}

void wide_call(const struct wide_procedure *procedure, int64_t *ierror, ...)
{
    struct call call;
    int count = procedure->count, ready = 0, err = MPI_SUCCESS;
    va_list words;

    call.procedure = procedure;
    call.taken = 0;
    call.passed[count] = &err;
    for (int at = count + 1; at < MOST_WORDS; at++) call.passed[at] = NULL;
    va_start(words, ierror);
    for (int at = 0; at < count; at++) call.given[at] = va_arg(words, void *);
    for (int i = 0; i < procedure->strings; i++) call.passed[count + 1 + i] = (void *)va_arg(words, size_t);
    va_end(words);

    call.is_large = needs_large_form(&call);
    while (ready < count && !err) err = pass(&call, ready++);
    if (!err) {
        enter(call.is_large ? procedure->large : procedure->narrow, call.passed);
        for (int at = 0; at < count; at++) give_back(&call, at, err);
    }
    while (ready--)
        if (unlikely(is_allocated(&call, ready))) free(call.passed[ready]);
    if (ierror) *ierror = err;
}
