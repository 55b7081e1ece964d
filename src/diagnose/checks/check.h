/* WEFT_CHECK: what is wrong in a program but happens to run. */
#pragma once

#include "coll/collective.h"
#include "core/inspect.h"
#include "diagnose/call.h"

struct stance;

/* ---- check_collectives.c: ranks that disagree ---- */

void collectives_check(const struct collective *collective, bool is_users);
void collectives_finish_checks(struct comm *everyone);

/* ---- check_messages.c: types that do not match, and messages that nobody receives ---- */

void messages_open(void);
void messages_check_send(const struct request *send, int process);
void messages_count_arrival(int process);
void messages_check_match(const struct request *receive, const struct incoming *message);
void messages_forget(int process, uint32_t number);

/* A revocation rightly leaves messages behind, so after one none is reported. */
void messages_count_revocation(void);

/* Collective. Keeps its findings. */
void messages_close(struct comm *everyone, bool reports);

/* ---- held_sends.c: programs that rely on buffering ---- */

/* Whether to keep a send pending until it is matched, which MPI allows. The deadlock report does the rest. */
bool held_sends_admit(const struct request *send);
bool held_sends_exist(void);
bool held_sends_are_released(void);

/* Lets them go, and holds no more. The second does so once it is clear that no proof of a deadlock is coming. */
void held_sends_release(void);
void held_sends_expire(int64_t now);

/* On rank 0, for a job that is stuck. Takes over `picture`, which describes it, and reports that now or at the end. */
void held_sends_blame(const struct stance *stances, int count, char *picture);
void held_sends_close(bool were_all_received);

/* ---- check_buffers.c, collective_buffers.c: memory that is too short, or of another type ---- */

/* For an argument that has not been checked. Unless it is unwatched, it becomes one of the call's parts. */
enum buffer_use { BUFFER_READ = 0, BUFFER_WRITTEN = 1, BUFFER_UNWATCHED = 2 };
COLD void buffers_check_argument(struct call *call, const char *argument, const void *address, MPI_Count count,
                                 MPI_Datatype type, enum buffer_use use);
COLD void buffers_check_array(const struct call *call, const char *argument, const void *array, MPI_Count count,
                              size_t size);

/* Says whether the buffer has data, and no fault. */
bool buffers_check(const struct call *call, const char *argument, const struct buffer *data, bool is_written);

void collective_buffers_check(struct call *call, const struct collective *collective);

/* ---- check_targets.c: the types of one-sided calls ---- */

/* Collective, after MPI_Win_create. */
COLD void targets_learn_window(const struct call *call, const void *base, MPI_Aint size, MPI_Comm comm, MPI_Win window);
void targets_forget_window(const void *window);
COLD void targets_check_window(const struct call *call, MPI_Count count, MPI_Datatype type, MPI_Win window);
COLD void targets_check_signature(const struct call *call, MPI_Count count, MPI_Datatype type, MPI_Count target_count,
                                  MPI_Datatype target_type);

/* ---- check_threads.c: calls that the thread level forbids ---- */

void thread_level_check_entry(struct call *call);
void thread_level_check_exit(const struct call *call);

/* ---- check_handles.c: handles that are never freed, and the life of requests ---- */

/* As a call starts to receive. */
void handles_check_receive(const struct call *call);

/* Before a message goes into a receive's buffer. Gives the buffers of the request that has posted it, or NULL. */
const struct busy_buffers *handles_note_match(const struct request *receive);

/* For a request whose buffers are a binding's copies, which go when it does. */
void handles_disown_buffers(const void *request);

/* At the start of each call that not just any thread may make, and at the end of all. */
void handles_begin_call(struct call *call);
void handles_settle(struct call *call);

/* Keeps its findings. */
void handles_close(bool reports);
