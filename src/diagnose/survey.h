/* Gathering the stances of all ranks: after a deadlock is proved, and when the user asks. */
#pragma once

#include "diagnose/stance.h"

void surveys_open(void);

/* Rank 0 starts a survey of a job in which every rank is blocked. `conclude` runs from the progress loop. */
typedef void survey_conclusion(struct stance *stances, int count);
void survey_stuck_job(survey_conclusion *conclude);

/* Any rank, or all, start a survey of a job in any state, and one of them prints it. */
void survey_on_request(void);

/* Each turn of a long wait. */
void survey_watch(struct waiter *waiter);
