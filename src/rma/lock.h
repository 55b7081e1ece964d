/* Waiting for locks, and giving them up. A rank's lock is on its board, where it claims it on behalf of the origins
 * that cannot reach that. */
#pragma once

#include "rma/window.h"

int lock_acquire_target(struct target *target, bool exclusive);

/* For a target that has a board. Any other is told with COMMAND_UNLOCK. */
void lock_release_target(struct target *target, bool exclusive);

/* A shared lock on all the ranks that have a board. */
int lock_acquire_node(struct window *window);
void lock_release_node(struct window *window);

/* What an origin's commands ask for. */
void lock_claim_for(struct target *origin, bool exclusive);
void lock_insist_for(struct target *origin);
void lock_release_for(struct target *origin);

/* An origin has died. What it holds stays held, since what that guards may be half changed. */
void lock_mourn(struct target *origin);

void lock_drop_claims(struct window *window);
