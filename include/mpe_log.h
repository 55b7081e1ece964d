/* MPE's event log, which Weft writes as a trace-event file. Link with -lmpe. */
#ifndef WEFT_MPE_LOG_H
#define WEFT_MPE_LOG_H

#ifdef __cplusplus
extern "C" {
#endif

#define MPE_Log_OK 0
#define MPE_Log_LOCKED_OUT 1
#define MPE_Log_NO_MEMORY 2
#define MPE_Log_FILE_PROB 3
#define MPE_Log_NOT_INITIALIZED 4
#define MPE_Log_PACK_FAIL 5

#define MPE_LOG_OK MPE_Log_OK
#define MPE_LOG_LOCKED_OUT MPE_Log_LOCKED_OUT
#define MPE_LOG_NO_MEMORY MPE_Log_NO_MEMORY
#define MPE_LOG_FILE_PROB MPE_Log_FILE_PROB
#define MPE_LOG_NOT_INITIALIZED MPE_Log_NOT_INITIALIZED
#define MPE_LOG_PACK_FAIL MPE_Log_PACK_FAIL

/* Both are collective over MPI_COMM_WORLD. The file is `filename` followed by .json. */
int MPE_Init_log(void);
int MPE_Finish_log(const char *filename);

/* 0 before MPE_Init_log, 1 after it, and 2 after MPE_Finish_log. */
int MPE_Initialized_logging(void);

int MPE_Start_log(void);
int MPE_Stop_log(void);

int MPE_Log_get_event_number(void);
int MPE_Log_get_state_eventIDs(int *start, int *end);
int MPE_Log_get_solo_eventID(int *event);

/* One rank's description serves all. */
int MPE_Describe_state(int start, int end, const char *name, const char *color);
int MPE_Describe_event(int event, const char *name);

int MPE_Log_event(int event, int data, const char *string);

/* The two ends of an arrow. `peer` is a rank in MPI_COMM_WORLD, and `size` is in bytes. */
int MPE_Log_send(int peer, int tag, int size);
int MPE_Log_receive(int peer, int tag, int size);

#ifdef __cplusplus
}
#endif

#endif
