#include "abi/dialect.h"

#include "api/fortran.h"

/* Weft takes this for nothing: no rank, no set of modes, no handle. */
enum { MEANINGLESS = -32767 };

struct slot dictionaries[DIALECTS][WAYS][SLOTS];

void *const weft_addresses[DIALECTS][ADDRESSES] = {
    [C] = {MPI_BOTTOM, MPI_IN_PLACE, MPI_BUFFER_AUTOMATIC, MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE, MPI_ERRCODES_IGNORE,
           MPI_ARGV_NULL, MPI_ARGVS_NULL, MPI_UNWEIGHTED, MPI_WEIGHTS_EMPTY, MPI_T_PVAR_ALL_HANDLES},
#define OWN(name) &PMPI_Fortran_sentinels.name
    [FORTRAN] = {OWN(bottom), OWN(in_place), OWN(buffer_automatic), OWN(status_ignore), OWN(statuses_ignore),
                 OWN(errcodes_ignore), OWN(argv_null), OWN(argvs_null), OWN(unweighted), OWN(weights_empty)},
#undef OWN
};

static void define(enum dialect dialect, enum family family, intptr_t theirs, intptr_t wefts)
{
    *slot_for(dialect, INWARD, family, theirs) = (struct slot){key_of(family, theirs), wefts};
    *slot_for(dialect, OUTWARD, family, wefts) = (struct slot){key_of(family, wefts), theirs};
}

void dialects_prepare(void)
{
    for (const struct constant *constant = abi.constants; constant < abi.constants + abi.constant_count; constant++) {
        define(C, constant->family, constant->c, constant->wefts);
        define(FORTRAN, constant->family, constant->fortran, constant->wefts);
    }
}

static int translate_bits(enum way way, enum family family, unsigned bits)
{
    int result = 0;

    for (; bits; bits &= bits - 1) {
        intptr_t bit = bits & -bits;
        if (!look_up(C, way, family, &bit)) return MEANINGLESS;
        result |= (int)bit;
    }
    return result;
}

/* Weft's codes, which carry their stories, pass as they are. Those that a program adds lie above its last code. */
static int other_error(enum way way, int code)
{
    int shift = MAX(number_out(C, FAMILY_ERROR, MPI_ERR_LASTCODE) - MPI_ERR_LASTCODE, 0);

    if (way == INWARD) return code > MPI_ERR_LASTCODE + shift ? code - shift : code;
    if (code > MPI_ERR_LASTCODE) return code <= INT32_MAX - shift ? code + shift : code;
    return code > MPI_SUCCESS && code <= MPI_ERR_ABI ? number_out(C, FAMILY_ERROR, MPI_ERR_OTHER) : code;
}

int other_number(enum dialect dialect, enum way way, enum family family, int value)
{
    if (family == FAMILY_ASSERTION || family == FAMILY_AMODE) return translate_bits(way, family, value);
    if (family == FAMILY_ERROR) return other_error(way, value);
    if (family == FAMILY_COMM) return value; /* MPI_T's events name a communicator by Weft's integer */

    /* A mistake must not turn into one of Weft's constants. */
    return way == INWARD && look_up(dialect, OUTWARD, family, &(intptr_t){value}) ? MEANINGLESS : value;
}

MPI_Offset displacement_in(MPI_Offset displacement)
{
    bool may_be_constant = displacement < 0 && displacement >= INT32_MIN;

    return may_be_constant ? number_in(C, FAMILY_DISPLACEMENT, (int)displacement) : displacement;
}

int integer_of(enum family family, const void *handle)
{
    return number_out(FORTRAN, family, weft.Comm_toint(handle_in(family, handle)));
}

void *handle_of_integer(enum family family, int integer)
{
    return handle_out(family, handle_given(FORTRAN, family, &integer));
}

void *handle_given(enum dialect dialect, enum family family, const void *argument)
{
    if (dialect == C) return handle_in(family, argument);
    return weft.Comm_fromint(number_in(FORTRAN, family, *(const int *)argument));
}

/* Fortran's statuses are aligned only as integers are. */
void status_load(const void *theirs, MPI_Status *status)
{
    const int *count = status_field(theirs, abi.status.bytes);
    MPI_Count bytes;

    memcpy(&bytes, count, sizeof bytes);
    if (!abi.status.cancelled) bytes = (MPI_Count)((unsigned)count[1] >> 1) << 32 | (unsigned)count[0];
    status_set(status, number_in(C, FAMILY_RANK, *status_field(theirs, abi.status.source)),
               number_in(C, FAMILY_TAG, *status_field(theirs, abi.status.tag)), bytes);
    status->MPI_ERROR = number_in(C, FAMILY_ERROR, *status_field(theirs, abi.status.error));
    status->MPI_internal[STATUS_CANCELLED] =
        abi.status.cancelled ? *status_field(theirs, abi.status.cancelled) : count[1] & 1;
}

static void update(int *theirs, enum family family, int wefts)
{
    if (number_in(C, family, *theirs) != wefts) *theirs = number_out(C, family, wefts);
}

void status_update(void *theirs, const MPI_Status *status)
{
    update(status_field(theirs, abi.status.source), FAMILY_RANK, status->MPI_SOURCE);
    update(status_field(theirs, abi.status.tag), FAMILY_TAG, status->MPI_TAG);
    update(status_field(theirs, abi.status.error), FAMILY_ERROR, status->MPI_ERROR);
    status_save_hidden_part(theirs, status);
}
