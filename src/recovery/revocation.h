/* How a revocation spreads. Each member that learns of it tells its neighbours, which is quick. It also sees to it that
 * the next one round the ring has it, passing over those that die or have freed the communicator, which is sure. */
#pragma once

#include "object/comm.h"
#include "recovery/post.h"

bool revocation_read(struct letter *letter);

/* For a communicator that has just been made, or has lost a member. */
void revocation_review(struct comm *comm);
void revocations_tick(void);

/* Gives those that this process has begun a little time to pass on. */
void revocations_close(void);
