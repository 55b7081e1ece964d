/* Copies of a message's bytes, to or from memory that another core may hold. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { COPY_LOOKAHEAD = 1024 };

/* Whether copy_long asks for both sides' cache lines ahead of their turn. Otherwise it is memcpy. */
bool copy_looks_ahead(void);
void copy_long(char *to, const char *from, size_t bytes);

/* For memory that another core is about to read. It may bypass the caches, from a length of one page. */
enum { PUBLISHED_PAGE = 4096, MOST_PUBLISH_VOTES = 5 };
void publish_long(char *to, const char *from, size_t bytes);

extern _Thread_local struct publish_contest {
    int64_t streamed_time; /* of a page, with stores that bypass the caches */
    int votes;             /* for those */
} publish_contest;

/* A length of one or two words takes no call. */
static ALWAYS_INLINE void publish_bytes(char *to, const char *from, size_t bytes, bool is_shared)
{
    if (likely(bytes - 8 <= 8)) {
        memcpy(to, from, 8);
        memcpy(to + bytes - 8, from + bytes - 8, 8);
    } else if (bytes - 4 < 4) {
        memcpy(to, from, 4);
        memcpy(to + bytes - 4, from + bytes - 4, 4);
    } else if (bytes >= PUBLISHED_PAGE && is_shared) {
        publish_long(to, from, bytes);
    } else if (bytes > COPY_LOOKAHEAD) {
        copy_long(to, from, bytes);
    } else if (bytes) {
        memcpy(to, from, bytes);
    }
}

static ALWAYS_INLINE void copy_bytes(char *to, const char *from, size_t bytes)
{
    publish_bytes(to, from, bytes, false);
}
