/* WEFT_CHECK: what is wrong in a program but happens to run. */
#pragma once

#include "coll/collective.h"
#include "core/inspect.h"
#include "diagnose/call.h"

/* ---- check_collectives.c: ranks that disagree ---- */

void collectives_check(const struct collective *collective, bool is_users);
void collectives_finish_checks(struct comm *everyone);

/* ---- check_messages.c: types that do not match, and messages that nobody receives ---- */

void messages_open(void);
void messages_check_send(const struct request *send, int process);
void messages_count_arrival(int process);
void messages_check_match(const struct request *receive, const struct incoming *message);
void messages_forget(int process, uint32_t number);

/* Collective. Keeps its findings. */
void messages_close(struct comm *everyone, bool reports);

/* ---- held_sends.c: programs that rely on buffering ---- */

/* Whether to keep a send pending until it is matched, which MPI allows. The deadlock report does the rest. */
bool held_sends_admit(const struct request *send);
bool held_sends_exist(void);

/* Lets them go, and holds no more. The second does so once it is clear that no proof of a deadlock is coming. */
void held_sends_release(void);
void held_sends_expire(int64_t now);

/* ---- check_handles.c: handles that are never freed, and the buffers of requests ---- */

/* As a call starts its receive. */
void handles_check_receive(const struct call *call);

/* At the end of each call. */
void handles_settle(struct call *call);

/* Keeps its findings. */
void handles_close(bool reports);
