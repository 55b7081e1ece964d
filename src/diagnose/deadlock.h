/* Proving that no rank can go on. */
#pragma once

#include "core/device.h"

void deadlock_open(void);

/* Each turn of a long wait. */
void deadlock_watch(struct waiter *waiter, int64_t now);
