/* MPE for Fortran. The utilities are subroutines with an ierror, and the logging calls are functions. */
#include "base/memory.h"
#include "f77/export.h"
#include "mpe/decomposition.h"

#include <mpe.h>

/* Without trailing blanks. The caller frees it. */
static char *text_of(const char *characters, size_t length)
{
    while (length && characters[length - 1] == ' ') length--;
    return memory_format("%.*s", (int)length, characters);
}

static void decomp1d(const int *n, const int *size, const int *rank, int *s, int *e, int *ierror)
{
    *ierror = decompose(*n, *size, *rank, s, e);
}

static void seq_begin(const int *comm, const int *ng, int *ierror)
{
    MPE_Seq_begin(PMPI_Comm_fromint(*comm), *ng);
    *ierror = MPI_SUCCESS;
}

static void seq_end(const int *comm, const int *ng, int *ierror)
{
    MPE_Seq_end(PMPI_Comm_fromint(*comm), *ng);
    *ierror = MPI_SUCCESS;
}

static void comm_global_rank(const int *comm, const int *rank, int *grank, int *ierror)
{
    MPE_Comm_global_rank(PMPI_Comm_fromint(*comm), *rank, grank);
    *ierror = MPI_SUCCESS;
}

/* An alias needs its function in the same file. */
#define FORWARD(function, call, ...) \
    static int function(__VA_ARGS__) \
    {                                \
        return call;                 \
    }

FORWARD(init_log, MPE_Init_log(), void)
FORWARD(start_log, MPE_Start_log(), void)
FORWARD(stop_log, MPE_Stop_log(), void)
FORWARD(initialized_logging, MPE_Initialized_logging(), void)
FORWARD(get_event_number, MPE_Log_get_event_number(), void)
FORWARD(get_state_numbers, MPE_Log_get_state_eventIDs(start, end), int *start, int *end)
FORWARD(get_solo_number, MPE_Log_get_solo_eventID(event), int *event)
FORWARD(log_send, MPE_Log_send(*peer, *tag, *size), const int *peer, const int *tag, const int *size)
FORWARD(log_receive, MPE_Log_receive(*peer, *tag, *size), const int *peer, const int *tag, const int *size)

static int finish_log(const char *filename, size_t length)
{
    char *text = text_of(filename, length);
    int result = MPE_Finish_log(text);

    free(text);
    return result;
}

static int describe_state(const int *start, const int *end, const char *name, const char *color, size_t length)
{
    char *text = text_of(name, length);
    int result = MPE_Describe_state(*start, *end, text, NULL);

    free(text);
    return result;
}

static int describe_event(const int *event, const char *name, size_t length)
{
    char *text = text_of(name, length);
    int result = MPE_Describe_event(*event, text);

    free(text);
    return result;
}

static int log_event(const int *event, const int *data, const char *string, size_t length)
{
    char *text = text_of(string, length);
    int result = MPE_Log_event(*event, *data, text);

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
