/* The event log: a timeline of its own, which the ranks merge over a duplicate of the world. */
#include "base/log.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/settings.h"
#include "mpe/states.h"

#include <errno.h>
#include <mpe.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <string.h>

enum { FIRST_NUMBER = 500, FIRST_SOLO_NUMBER = 5000 };

static enum { LOG_UNOPENED, LOG_OPEN, LOG_FINISHED } stage;
static atomic_bool is_on;
static atomic_int next_number = FIRST_NUMBER, next_solo_number = FIRST_SOLO_NUMBER;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* over the events, the streams and the descriptions */
static struct timeline timeline;
static void *streams; /* a tree */
static MPI_Comm comm;

/* ---- Opening and finishing ---- */

static int courier_send(int to, const void *bytes, size_t length)
{
    return PMPI_Ssend(bytes, (int)length, MPI_BYTE, to, 0, comm);
}

static int courier_receive(int from, void *bytes, size_t capacity, size_t *length)
{
    MPI_Status status;
    int count = 0, err = PMPI_Recv(bytes, (int)capacity, MPI_BYTE, from, 0, comm, &status);

    if (!err) err = PMPI_Get_count(&status, MPI_BYTE, &count);
    *length = count;
    return err;
}

static struct courier courier = {.send = courier_send, .receive = courier_receive};

int MPE_Init_log(void)
{
    if (stage == LOG_OPEN) return MPE_Log_OK;
    if (PMPI_Comm_dup(MPI_COMM_WORLD, &comm)) return MPE_Log_NOT_INITIALIZED;
    PMPI_Comm_set_name(comm, "the communicator of MPE's log");
    PMPI_Comm_rank(comm, &courier.rank);
    PMPI_Comm_size(comm, &courier.size);
    settings_load(); /* MPI_Init has refused any bad one */
    timeline_open(&timeline, &courier, "data", settings.trace_limit, clock_now());
    if (timeline_read_clocks(&timeline)) return MPE_Log_NOT_INITIALIZED;
    stage = LOG_OPEN;
    is_on = true;
    return MPE_Log_OK;
}

static int write_log(const char *name)
{
    char *path = memory_format("%s.json", name);
    FILE *file = courier.rank ? NULL : fopen(path, "we");
    int has_failed = !courier.rank && !file;

    if (has_failed) log_message("MPE_Finish_log: cannot write to %s: %m\nGive it another name.", path);
    has_failed |= states_apply(&timeline, comm, clock_now()) != MPI_SUCCESS;
    has_failed |= timeline_close(&timeline, file, path) != MPI_SUCCESS;
    PMPI_Bcast(&has_failed, 1, MPI_INT, 0, comm);
    free(path);
    return has_failed ? MPE_Log_FILE_PROB : MPE_Log_OK;
}

int MPE_Finish_log(const char *filename)
{
    const char *prefix = getenv("MPE_LOGFILE_PREFIX");

    if (stage != LOG_OPEN) return MPE_Log_OK;
    stage = LOG_FINISHED;
    is_on = false;

    int result = write_log(prefix && *prefix ? prefix : filename ? filename : program_invocation_short_name);
    states_clear();
    tdestroy(streams, free);
    streams = NULL;
    PMPI_Comm_free(&comm);
    return result;
}

int MPE_Initialized_logging(void)
{
    return stage;
}

static int turn(bool on)
{
    if (stage != LOG_OPEN) return MPE_Log_NOT_INITIALIZED;
    is_on = on;
    return MPE_Log_OK;
}

int MPE_Start_log(void)
{
    return turn(true);
}

int MPE_Stop_log(void)
{
    return turn(false);
}

/* ---- Numbers and their descriptions ---- */

int MPE_Log_get_event_number(void)
{
    return next_number++;
}

int MPE_Log_get_state_eventIDs(int *start, int *end)
{
    *start = next_number++;
    *end = next_number++;
    return MPE_Log_OK;
}

int MPE_Log_get_solo_eventID(int *event)
{
    *event = next_solo_number++;
    return MPE_Log_OK;
}

/* The viewers choose a slice's colour by its name. */
int MPE_Describe_state(int start, int end, const char *name, const char *color)
{
    if (stage != LOG_OPEN) return MPE_Log_NOT_INITIALIZED;
    pthread_mutex_lock(&lock);
    states_describe(start, end, name);
    pthread_mutex_unlock(&lock);
    return MPE_Log_OK;
}

int MPE_Describe_event(int event, const char *name)
{
    if (stage != LOG_OPEN) return MPE_Log_NOT_INITIALIZED;
    pthread_mutex_lock(&lock);
    states_describe_instant(event, name);
    pthread_mutex_unlock(&lock);
    return MPE_Log_OK;
}

/* ---- Events ---- */

int MPE_Log_event(int event, int data, const char *string)
{
    struct event instant = numbered_event(event, data);

    if (!is_on) return MPE_Log_OK;
    if (string) snprintf(instant.text, sizeof instant.text, "%s", string);
    pthread_mutex_lock(&lock);
    instant.thread = timeline_own_thread();
    instant.time = clock_now();
    timeline_add(&timeline, &instant);
    pthread_mutex_unlock(&lock);
    return MPE_Log_OK;
}

/* The messages in one direction with one peer and tag. They keep their order, so both ends can number them. */
struct stream {
    int kind, peer, tag;
    uint32_t count;
};

static int by_identity(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(struct stream, count));
}

static uint32_t count_message(struct stream key)
{
    struct stream **entry = tfind(&key, &streams, by_identity);

    if (!entry) entry = tsearch(memory_duplicate(&key, sizeof key), &streams, by_identity);
    return (*entry)->count++;
}

/* An arrow must end in a slice, so each end gets a short one. */
static void add_arrow_end(int kind, int peer, int tag, int size)
{
    struct event slice = {EVENT_SLICE, timeline_own_thread(), clock_now(),
                          .name = kind == EVENT_ARROW_TAIL ? "send" : "receive", .value = size};
    uint32_t number = count_message((struct stream){kind, peer, tag, 0});

    if (!is_on) return;

    struct event arrow = {kind, slice.thread, clock_now(), 0, "message", size, .arrow = {peer, tag, number}};
    slice.duration = clock_now() - slice.time;
    timeline_add(&timeline, &slice);
    timeline_add(&timeline, &arrow);
}

/* A message is counted even while the log is stopped, since its other end may be on a rank where it is not. */
static int log_arrow_end(int kind, int peer, int tag, int size)
{
    if (stage != LOG_OPEN || peer == MPI_PROC_NULL) return MPE_Log_OK;
    pthread_mutex_lock(&lock);
    add_arrow_end(kind, peer, tag, size);
    pthread_mutex_unlock(&lock);
    return MPE_Log_OK;
}

int MPE_Log_send(int peer, int tag, int size)
{
    return log_arrow_end(EVENT_ARROW_TAIL, peer, tag, size);
}

int MPE_Log_receive(int peer, int tag, int size)
{
    return log_arrow_end(EVENT_ARROW_HEAD, peer, tag, size);
}
