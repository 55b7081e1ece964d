/* WEFT_DEBUG: a log of protocol events. */
#pragma once

#include "core/inspect.h"

int debug_open(void);
void debug_close(void);
bool debug_is_on(void);

/* These do nothing when it is off. */
void debug_packet(int process, bool outgoing, const char *kind, struct packet_head head, size_t length);
void debug_receive(const struct request *receive);
void debug_match(const struct incoming *message);
