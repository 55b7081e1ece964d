/* Gathering the stances of all ranks: after a deadlock is proved, and when the user asks. */
#pragma once

#include "base/clock.h"
#include "diagnose/hangs/stance.h"

/* Of a survey on request. mpiexec allows two seconds. */
#define SURVEY_DEADLINE (1200 * MILLISECOND)

void surveys_open(void);

/* Rank 0 starts a survey of a job in which every rank is blocked. `conclude` runs from the progress loop. */
typedef void survey_conclusion(struct stance *stances, int count);
void survey_stuck_job(survey_conclusion *conclude);

/* The same for a job that may yet move. If it does, some stances may be missing; and all are if a survey on
 * request takes its place. */
void survey_still_job(survey_conclusion *conclude);

/* Any rank, or all, start a survey of a job in any state, and one of them prints it. */
void survey_on_request(void);

/* Each turn of a long wait, or of a loop of polls. */
void survey_watch(struct waiter *waiter);
