#include "abi/call.h"

struct spill *spill_new(struct spill *next, size_t bytes)
{
    struct spill *spill = PMPI_Fortran.allocate(1, sizeof *spill + bytes);

    spill->next = next;
    return spill;
}

void spills_free(struct spill *first)
{
    for (struct spill *next; first; first = next) {
        next = first->next;
        free(first);
    }
}

void bring_numbers(struct outcome outcome, const struct result *result)
{
    int *theirs = result->theirs, *wefts = result->wefts;

    for (MPI_Count i = 0; i < result->count; i++)
        if (wefts[i] != UNSET) theirs[i] = number_out(outcome.dialect, result->family, wefts[i]);
}

void bring_changed_status(struct outcome outcome, const struct result *result)
{
    if (result->count) status_update(result->theirs, result->wefts);
}

static void bring_string(struct outcome outcome, const struct result *result)
{
    if (outcome.code) return;

    size_t length = strnlen(result->wefts, result->count - 1);
    *(char *)mempcpy(result->theirs, result->wefts, length) = '\0';
}

char *string_out(struct call *call, char *theirs, int wefts_limit, int their_limit)
{
    if (!theirs || wefts_limit <= their_limit) return theirs;
    return call_expect(call,
                       (struct result){bring_string, theirs, call_room(call, wefts_limit, 1), .count = their_limit});
}

static void cut_length(struct outcome outcome, const struct result *result)
{
    int *length = result->theirs;

    if (!outcome.code) *length = (int)MIN(*length, result->count - 1);
}

int *length_out(struct call *call, int *theirs, int their_limit)
{
    return call_expect(call, (struct result){cut_length, theirs, theirs, .count = their_limit});
}

/* C reads a predefined attribute through a pointer, which must stay good. */
static const int *lasting_copy(enum family family, int wefts)
{
    static _Atomic int last_used_code;

    /* These constants are the same in both dialects. */
    for (const struct constant *constant = abi.constants; constant < abi.constants + abi.constant_count; constant++)
        if (constant->family == family && constant->wefts == wefts) return &constant->fortran;
    last_used_code = number_out(C, family, wefts);
    return (const int *)&last_used_code;
}

/* `wefts` is the flag, and `count` the size of Fortran's value. */
static void translate_attribute(struct outcome outcome, const struct result *result)
{
    if (outcome.code || !*(int *)result->wefts) return;
    if (outcome.dialect == C)
        *(const int **)result->theirs = lasting_copy(result->family, **(int **)result->theirs);
    else if (result->count == sizeof(int))
        *(int *)result->theirs = number_out(FORTRAN, result->family, *(int *)result->theirs);
    else
        *(MPI_Aint *)result->theirs = number_out(FORTRAN, result->family, (int)*(MPI_Aint *)result->theirs);
}

void *attribute_out(struct call *call, void *theirs, int keyval, int *flag, bool narrow)
{
    struct result result = {translate_attribute, theirs, flag, .count = narrow ? sizeof(int) : sizeof(MPI_Aint)};

    switch (number_in(call->dialect, FAMILY_KEYVAL, keyval)) {
    case MPI_HOST:
    case MPI_IO: result.family = FAMILY_RANK; break;
    case MPI_LASTUSEDCODE: result.family = FAMILY_ERROR; break;
    case MPI_WIN_CREATE_FLAVOR: result.family = FAMILY_FLAVOR; break;
    case MPI_WIN_MODEL: result.family = FAMILY_MODEL; break;
    default: return theirs;
    }
    call_expect(call, result);
    return theirs;
}

/* An array's integers end with its order. Before that, a darray has distributions, their arguments and a grid. */
static void translate_contents(struct outcome outcome, const struct result *result)
{
    MPI_Count count, other;
    int combiner, *integers = result->theirs;

    if (outcome.code || weft.Type_get_envelope_c(result->wefts, &count, &other, &other, &other, &combiner)) return;
    if (combiner != MPI_COMBINER_SUBARRAY && combiner != MPI_COMBINER_DARRAY) return;

    int *order = &integers[count - 1], dimensions = combiner == MPI_COMBINER_DARRAY ? integers[2] : 0;
    int *dargs = order - 2 * dimensions, *distributions = dargs - dimensions;
    *order = number_out(C, FAMILY_ORDER, *order);
    for (int i = 0; i < dimensions; i++) {
        distributions[i] = number_out(C, FAMILY_DISTRIBUTION, distributions[i]);
        dargs[i] = number_out(C, FAMILY_DARG, dargs[i]);
    }
}

int *contents_out(struct call *call, int *theirs, MPI_Datatype datatype)
{
    call_expect(call, (struct result){translate_contents, theirs, .wefts = datatype});
    return theirs;
}

int *errcodes_out(struct call *call, int *theirs, const int *counts, int programs)
{
    int *address = address_in(call->dialect, theirs, ADDRESS_ERRCODES_IGNORE, ADDRESS_ERRCODES_IGNORE);
    MPI_Count total = 0;

    for (int i = 0; counts && i < programs; i++) total += MAX(counts[i], 0);
    return address == theirs && total ? items(call, call->dialect, FAMILY_ERROR, OUT, theirs, total) : address;
}

static void translate_detached(struct outcome outcome, const struct result *result)
{
    __typeof__(abi.addresses[0]) *automatic = &abi.addresses[ADDRESS_BUFFER_AUTOMATIC];
    const void **address = result->theirs;

    if (!outcome.code && automatic->exists && *address == weft_addresses[outcome.dialect][ADDRESS_BUFFER_AUTOMATIC])
        *address = outcome.dialect == C ? automatic->c : automatic->f08;
}

void *detached_out(struct call *call, void *theirs)
{
    return call_expect(call, (struct result){translate_detached, theirs, .wefts = theirs});
}
