/* The matcher: pairs receives with messages, in MPI's order, for both transports.
 *
 * Receives and messages are each in a hash table keyed by envelope. A receive with wildcards is filed under its
 * pattern, so a message looks in at most four places and takes the oldest receive that it finds. A wildcard looks
 * through the oldest few messages. If that is not enough, all are filed under that kind of pattern too, until none is
 * left. */
#pragma once

#include "core/device.h"

enum { WILDCARD_PATTERNS = 4 };

struct match_table {
    struct list *buckets;
    size_t bucket_mask, count;
};

struct matcher {
    struct match_table posted, unexpected;
    size_t posted_with_pattern[WILDCARD_PATTERNS];
    uint64_t receives_posted;
    struct list held; /* the unexpected messages, oldest first */
    struct match_table aliases;
    unsigned indexes; /* a bit for each kind of alias that the messages have */
};

void match_init(struct matcher *matcher);
void match_free(struct matcher *matcher);

void match_post(struct matcher *matcher, struct match_entry *receive);
void match_unpost(struct matcher *matcher, struct match_entry *receive);

/* Removes and returns the oldest posted receive that accepts `envelope`, or NULL. */
struct match_entry *match_take_posted(struct matcher *matcher, struct envelope envelope);

void match_hold(struct matcher *matcher, struct message *message);
void match_unhold(struct matcher *matcher, struct message *message);

/* The oldest unexpected message that `pattern` accepts, or NULL. */
struct message *match_find_unexpected(struct matcher *matcher, struct envelope pattern);

/* The unexpected message with this sender and number, or NULL. */
struct message *match_find_numbered(struct matcher *matcher, int process, uint32_t number);

/* Calls `visit` for every entry of a table. It may remove the one that it is given. */
void match_visit(struct match_table *table, void (*visit)(struct match_entry *, void *), void *context);

static inline bool match_accepts(struct envelope pattern, struct envelope envelope)
{
    return pattern.context == envelope.context &&
           (pattern.source == envelope.source || pattern.source == MPI_ANY_SOURCE) &&
           (pattern.tag == envelope.tag || pattern.tag == MPI_ANY_TAG);
}
