/* WEFT_TRACE: a timeline of the calls and the messages. All of this does nothing when it is off. */
#pragma once

#include "core/inspect.h"
#include "diagnose/call.h"
#include "diagnose/courier.h"

int trace_open(const struct courier *courier);

/* Both are collective. */
int trace_read_clocks(void);
void trace_close(const struct courier *courier);

/* As a call begins, and ends. */
void trace_enter(const struct call *call);
void trace_call(const struct call *call, int64_t end);

void trace_send(const struct request *send, int process);
void trace_match(const struct incoming *message);
