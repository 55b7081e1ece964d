/* WEFT_PROFILE: where the time goes, and why. All of this does nothing when it is off.
 *
 * In the folder profile, the meter fills a sheet for each thread. The ranks' summaries are merged up a tree, and rank 0
 * makes an account of them, which becomes tables and a page. */
#pragma once

#include "coll/collective.h"
#include "core/inspect.h"
#include "diagnose/courier.h"

/* The time that is measured. Starting says whether calls are to be metered. */
bool profile_start(void);
void profile_stop(void);

/* Collective. Rank 0 prints, and writes the page. */
void profile_close(const struct courier *courier, bool ends_early);

/* ---- The engine's events ---- */

void profile_see_receive(struct request *receive, bool is_programs);
void profile_see_arrival(const struct incoming *message);
void profile_see_match(const struct request *receive, const struct incoming *message);
void profile_see_collective(const struct collective *collective);
