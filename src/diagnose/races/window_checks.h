/* WEFT_CHECK on windows. Where a window has `checks`, the API calls these in place of their namesakes in src/rma. */
#pragma once

#include "coll/collective.h"
#include "diagnose/call.h"
#include "rma/operation.h"

/* Before a window is made, and after. One that spans several jobs is left unchecked. */
void window_checks_expect(void);
void window_checks_open(struct window *window);

/* As an origin */
int checked_perform(struct operation *operation, MPI_Aint displacement);
int checked_start(struct window *window, const struct group *group, int assertions);
int checked_complete(struct window *window);

/* As a target */
int checked_post(struct window *window, const struct group *group, int assertions);
int checked_wait(struct window *window);
int checked_test(struct window *window, int *done);

/* As both */
int checked_fence(struct window *window, int assertions);
int checked_prepare_to_free(struct window *window);
int checked_free(struct window *window);

/* These come before their calls. `target` is NULL for all of them. */
void window_checks_see_lock(struct window *window, const struct target *target);
void window_checks_see_unlock(struct window *window, const struct target *target);
void window_checks_see_flush(struct window *window, const struct target *target, bool locally);

/* The program has asked where it can load and store another rank's memory. */
void window_checks_see_sharing(void);

/* For the request of an operation: the program has been told of its end, or has given it up. */
int window_checks_report_request(struct request *request, MPI_Status *status);
int window_checks_forget_request(struct request *request);

/* Any other call may put two ranks in order. The first is for the program's collectives, as they start. */
void window_checks_see_collective(const struct collective *collective);
void window_checks_conclude(const struct call *call);
