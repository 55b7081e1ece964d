/* The backtrace of a rank that crashes. */
#pragma once

/* Takes the fatal signals that nobody has a handler for. It must come before libfabric is opened, whose providers put
 * handlers of their own in front. The calling thread gets a stack for them. */
void crashes_catch(void);
