/* Whether a rank that polls, or has threads outside MPI, has long been doing nothing. That is a guess, from its traffic
 * and from the processor time of its threads. */
#pragma once

#include "core/device.h"

void stillness_open(void);

/* Each turn of a long wait, or of a loop of polls. */
void stillness_watch(const struct waiter *waiter, int64_t now);

/* 0 unless the rank has been still for stillness_patience. Otherwise it is the same for as long as that lasts. */
uint32_t stillness_spell(void);
int64_t stillness_patience(void);
