/* Saves the profile and the trace of a job that is cut short. All of this does nothing when there is neither. */
#pragma once

#include "diagnose/courier.h"
#include "object/comm.h"

/* Before the library opens, once the settings are loaded. */
void rescue_note_signals(void);

/* `save` is collective. It runs once on each rank, with the library to itself. */
void rescue_open(struct comm *everyone, void (*save)(const struct courier *courier, bool ends_early));

/* As a call that has opened the library returns. */
void rescue_stand_by(void);

/* The orderly end, which is collective. */
void rescue_close(const struct courier *courier);

/* Before this rank ends the job. The first is for a thread that has the library, as in a call or a task; not inside a
 * notice handler or an observer of messages. The second is for any thread. */
void rescue_now(void);
void rescue_from_any_thread(void);
