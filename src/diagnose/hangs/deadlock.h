/* Proving that no rank can go on, or warning that none seems to. */
#pragma once

#include "core/device.h"

void deadlock_open(void);

/* Each turn of a long wait, or of a loop of polls. */
void deadlock_watch(struct waiter *waiter, int64_t now);
