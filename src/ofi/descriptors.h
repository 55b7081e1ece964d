/* File descriptors, of which a provider on sockets needs one for each peer. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

/* From the soft limit, which is low only for the sake of select, to the hard one. */
void descriptors_raise_limit(void);

/* Names the limit and the cure if this process can open no more. Otherwise NULL. */
const char *descriptors_diagnosis(void);

/* Whether a connection is waiting to be accepted at this address of ours. It opens no descriptor. */
bool descriptors_keep_a_caller_waiting(const struct sockaddr *own);
