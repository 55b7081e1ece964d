#include "core/match.h"

#include "base/memory.h"

enum { FIRST_BUCKETS = 64, ANY_SOURCE_BIT = 1, ANY_TAG_BIT = 2 };

static struct list *bucket_of(const struct match_table *table, struct envelope key)
{
    uint32_t tag = key.tag;

    /* Successive tags fall in successive buckets, which keeps a deep queue in the cache's order. */
    uint32_t spread = (key.context * 0x85ebca6bU + (uint32_t)key.source + (tag >> 6 << 12)) * 0x9e3779b1U;
    return &table->buckets[((spread >> 10) + tag) & table->bucket_mask];
}

static void resize(struct match_table *table, size_t bucket_count)
{
    struct match_table old = *table;

    table->buckets = NEW_ARRAY(struct list, bucket_count);
    table->bucket_mask = bucket_count - 1;
    for (size_t i = 0; i < bucket_count; i++) list_init(&table->buckets[i]);
    for (size_t i = 0; old.buckets && i <= old.bucket_mask; i++)
        list_for_each_safe(link, &old.buckets[i])
            list_append(bucket_of(table, CONTAINER_OF(link, struct match_entry, link)->envelope), link);
    free(old.buckets);
}

static inline void insert(struct match_table *table, struct match_entry *entry)
{
    if (unlikely(++table->count > table->bucket_mask)) resize(table, 4 * (table->bucket_mask + 1));
    list_append(bucket_of(table, entry->envelope), &entry->link);
}

static inline struct match_entry *find(const struct match_table *table, struct envelope key)
{
    struct list *bucket = bucket_of(table, key);

    list_for_each(link, bucket) {
        struct match_entry *entry = CONTAINER_OF(link, struct match_entry, link);
        struct envelope found = entry->envelope;
        if (found.context == key.context && found.source == key.source && found.tag == key.tag) return entry;
    }
    return NULL;
}

static int pattern_of(struct envelope envelope)
{
    return (envelope.source == MPI_ANY_SOURCE ? ANY_SOURCE_BIT : 0) | (envelope.tag == MPI_ANY_TAG ? ANY_TAG_BIT : 0);
}

void match_init(struct matcher *matcher)
{
    *matcher = (struct matcher){0};
    resize(&matcher->posted, FIRST_BUCKETS);
    resize(&matcher->unexpected, FIRST_BUCKETS);
    for (int i = 0; i < AGE_LISTS; i++) list_init(&matcher->by_age[i]);
}

void match_free(struct matcher *matcher)
{
    free(matcher->posted.buckets);
    free(matcher->unexpected.buckets);
    *matcher = (struct matcher){0};
}

void match_post(struct matcher *matcher, struct match_entry *receive)
{
    receive->order = matcher->receives_posted++;
    matcher->posted_with_pattern[pattern_of(receive->envelope)]++;
    insert(&matcher->posted, receive);
}

void match_unpost(struct matcher *matcher, struct match_entry *receive)
{
    matcher->posted_with_pattern[pattern_of(receive->envelope)]--;
    matcher->posted.count--;
    list_remove(&receive->link);
}

static NOINLINE struct match_entry *oldest_of_any_pattern(const struct matcher *matcher, struct envelope envelope)
{
    struct match_entry *oldest = NULL;

    for (int pattern = 0; pattern < WILDCARD_PATTERNS; pattern++) {
        if (!matcher->posted_with_pattern[pattern]) continue;
        struct envelope key = {envelope.context, pattern & ANY_SOURCE_BIT ? MPI_ANY_SOURCE : envelope.source,
                               pattern & ANY_TAG_BIT ? MPI_ANY_TAG : envelope.tag};
        struct match_entry *entry = find(&matcher->posted, key);
        if (entry && (!oldest || entry->order < oldest->order)) oldest = entry;
    }
    return oldest;
}

struct match_entry *match_take_posted(struct matcher *matcher, struct envelope envelope)
{
    bool all_exact = matcher->posted_with_pattern[0] == matcher->posted.count;
    struct match_entry *receive =
        all_exact ? find(&matcher->posted, envelope) : oldest_of_any_pattern(matcher, envelope);

    if (receive) match_unpost(matcher, receive);
    return receive;
}

static struct list *age_list_of(struct matcher *matcher, uint32_t context)
{
    return &matcher->by_age[context % AGE_LISTS];
}

void match_hold(struct matcher *matcher, struct message *message)
{
    insert(&matcher->unexpected, &message->match);
    list_append(age_list_of(matcher, message->match.envelope.context), &message->by_age);
}

void match_unhold(struct matcher *matcher, struct message *message)
{
    matcher->unexpected.count--;
    list_remove(&message->match.link);
    list_remove(&message->by_age);
}

struct message *match_find_unexpected(struct matcher *matcher, struct envelope pattern)
{
    if (likely(!matcher->unexpected.count)) return NULL;
    if (!pattern_of(pattern)) {
        struct match_entry *entry = find(&matcher->unexpected, pattern);
        return entry ? CONTAINER_OF(entry, struct message, match) : NULL;
    }
    list_for_each(link, age_list_of(matcher, pattern.context)) {
        struct message *message = CONTAINER_OF(link, struct message, by_age);
        if (match_accepts(pattern, message->match.envelope)) return message;
    }
    return NULL;
}

void match_visit(struct match_table *table, void (*visit)(struct match_entry *, void *), void *context)
{
    for (size_t i = 0; table->count && i <= table->bucket_mask; i++)
        list_for_each_safe(link, &table->buckets[i]) visit(CONTAINER_OF(link, struct match_entry, link), context);
}
