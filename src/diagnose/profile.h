/* WEFT_PROFILE: the time, calls and bytes of each function. All of this does nothing when it is off. */
#pragma once

#include "diagnose/call.h"
#include "diagnose/courier.h"

void profile_open(void);

/* Collective. Rank 0 prints. */
void profile_close(const struct courier *courier);

void profile_call(const struct call *call, int64_t end);

/* For data that arrives after the call that asked for it has returned. */
void profile_add_bytes(int procedure, int64_t bytes);
