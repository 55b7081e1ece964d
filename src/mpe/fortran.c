/* MPE for Fortran. The utilities are subroutines with an ierror, and the logging calls are functions.
 * INTEGERs are as wide as those of the program's MPI bindings. */
#include "base/fortran_integer.h"
#include "base/memory.h"
#include "f77/export.h"
#include "mpe/decomposition.h"

#include <limits.h>
#include <mpe.h>

/* Without trailing blanks. The caller frees it. */
static char *text_of(const char *characters, size_t length)
{
    while (length && characters[length - 1] == ' ') length--;
    return memory_format("%.*s", (int)length, characters);
}

/* What does not fit MPE's int becomes a value that is no handle, rank or event. */
static int int_of(const void *integer)
{
    int64_t value = fortran_integer_read(integer);

    return value < -INT_MAX || value > INT_MAX ? INT_MIN : (int)value;
}

static bool fits(const void *integer)
{
    return int_of(integer) == fortran_integer_read(integer);
}

static void decomp1d(const void *n, const void *size, const void *rank, void *s, void *e, void *ierror)
{
    int first, last, err = MPI_ERR_ARG;

    if (fits(n) && fits(size) && fits(rank)) err = decompose(int_of(n), int_of(size), int_of(rank), &first, &last);
    if (!err) fortran_integer_store(s, first);
    if (!err) fortran_integer_store(e, last);
    fortran_integer_store(ierror, err);
}

static void seq_begin(const void *comm, const void *ng, void *ierror)
{
    MPE_Seq_begin(PMPI_Comm_fromint(int_of(comm)), int_of(ng));
    fortran_integer_store(ierror, MPI_SUCCESS);
}

static void seq_end(const void *comm, const void *ng, void *ierror)
{
    MPE_Seq_end(PMPI_Comm_fromint(int_of(comm)), int_of(ng));
    fortran_integer_store(ierror, MPI_SUCCESS);
}

static void comm_global_rank(const void *comm, const void *rank, void *grank, void *ierror)
{
    int global = MPI_UNDEFINED;

    MPE_Comm_global_rank(PMPI_Comm_fromint(int_of(comm)), int_of(rank), &global);
    fortran_integer_store(grank, global);
    fortran_integer_store(ierror, MPI_SUCCESS);
}

/* An alias needs its function in the same file. A result of 8 bytes, in a register, is also one of 4. */
#define FORWARD(function, call)   \
    static int64_t function(void) \
    {                             \
        return call;              \
    }

FORWARD(init_log, MPE_Init_log())
FORWARD(start_log, MPE_Start_log())
FORWARD(stop_log, MPE_Stop_log())
FORWARD(initialized_logging, MPE_Initialized_logging())
FORWARD(get_event_number, MPE_Log_get_event_number())

static int64_t get_state_numbers(void *start, void *end)
{
    int first = 0, second = 0, result = MPE_Log_get_state_eventIDs(&first, &second);

    fortran_integer_store(start, first);
    fortran_integer_store(end, second);
    return result;
}

static int64_t get_solo_number(void *event)
{
    int number = 0, result = MPE_Log_get_solo_eventID(&number);

    fortran_integer_store(event, number);
    return result;
}

static int64_t log_send(const void *peer, const void *tag, const void *size)
{
    return fits(size) ? MPE_Log_send(int_of(peer), int_of(tag), int_of(size)) : MPE_LOG_PACK_FAIL;
}

static int64_t log_receive(const void *peer, const void *tag, const void *size)
{
    return fits(size) ? MPE_Log_receive(int_of(peer), int_of(tag), int_of(size)) : MPE_LOG_PACK_FAIL;
}

static int64_t finish_log(const char *filename, size_t length)
{
    char *text = text_of(filename, length);
    int result = MPE_Finish_log(text);

    free(text);
    return result;
}

static int64_t describe_state(const void *start, const void *end, const char *name, const char *color, size_t length)
{
    char *text = text_of(name, length);
    int result = MPE_Describe_state(int_of(start), int_of(end), text, NULL);

    free(text);
    return result;
}

static int64_t describe_event(const void *event, const char *name, size_t length)
{
    char *text = text_of(name, length);
    int result = MPE_Describe_event(int_of(event), text);

    free(text);
    return result;
}

static int64_t log_event(const void *event, const void *data, const char *string, size_t length)
{
    char *text = text_of(string, length);
    int result = fits(data) ? MPE_Log_event(int_of(event), int_of(data), text) : MPE_LOG_PACK_FAIL;

    free(text);
    return result;
}

EXPORT(decomp1d, MPE_DECOMP1D, mpe_decomp1d)
EXPORT(seq_begin, MPE_SEQ_BEGIN, mpe_seq_begin)
EXPORT(seq_end, MPE_SEQ_END, mpe_seq_end)
EXPORT(comm_global_rank, MPE_COMM_GLOBAL_RANK, mpe_comm_global_rank)
EXPORT(init_log, MPE_INIT_LOG, mpe_init_log)
EXPORT(init_log, MPE_INITLOG, mpe_initlog)
EXPORT(start_log, MPE_START_LOG, mpe_start_log)
EXPORT(start_log, MPE_STARTLOG, mpe_startlog)
EXPORT(stop_log, MPE_STOP_LOG, mpe_stop_log)
EXPORT(stop_log, MPE_STOPLOG, mpe_stoplog)
EXPORT(finish_log, MPE_FINISH_LOG, mpe_finish_log)
EXPORT(finish_log, MPE_FINISHLOG, mpe_finishlog)
EXPORT(initialized_logging, MPE_INITIALIZED_LOGGING, mpe_initialized_logging)
EXPORT(get_event_number, MPE_LOG_GET_EVENT_NUMBER, mpe_log_get_event_number)
EXPORT(get_state_numbers, MPE_LOG_GET_STATE_EVENTIDS, mpe_log_get_state_eventids)
EXPORT(get_solo_number, MPE_LOG_GET_SOLO_EVENTID, mpe_log_get_solo_eventid)
EXPORT(describe_state, MPE_DESCRIBE_STATE, mpe_describe_state)
EXPORT(describe_event, MPE_DESCRIBE_EVENT, mpe_describe_event)
EXPORT(log_event, MPE_LOG_EVENT, mpe_log_event)
EXPORT(log_send, MPE_LOG_SEND, mpe_log_send)
EXPORT(log_receive, MPE_LOG_RECEIVE, mpe_log_receive)
