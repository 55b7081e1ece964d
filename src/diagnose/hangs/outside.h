/* How a rank that is outside MPI takes part in a report. */
#pragma once

#include "diagnose/hangs/stacks.h"

/* By the thread whose stack is to be shown. With `expects_signal`, outside_call_deputy will be safe in a handler. */
void outside_open(bool expects_signal);

/* From any thread: has the progress thread serve for a while, as soon as no call does. */
void outside_call_deputy(void);

/* From another thread. The program's stands still for some milliseconds. */
void outside_take_stack(struct stack *stack);
