/* The notices that the ranks of a job exchange for diagnosis. They do not count as traffic. */
#pragma once

#include "core/inspect.h"

enum notice_kind {
    NOTICE_QUESTION, /* deadlock.c */
    NOTICE_ANSWER,
    NOTICE_SURVEY, /* survey.c */
    NOTICE_STANCE,
    NOTICE_SIGNATURE, /* check_messages.c */
    NOTICE_RESCUE,    /* rescue.c */
    NOTICE_KINDS
};

enum { NOTICE_ROOM = NOTICE_MINIMUM - sizeof(uint64_t) };

/* `handler` gets those of this kind that have the right length. */
void notice_expect(enum notice_kind kind, size_t length, void (*handler)(int rank, const void *content));

void notice_send(int rank, enum notice_kind kind, const void *content);
void notice_send_to_children(enum notice_kind kind, const void *content);

/* The engine's traffic without these notices, counted since the last call of notices_reset. */
struct traffic notices_other_traffic(void);
void notices_reset(void);
