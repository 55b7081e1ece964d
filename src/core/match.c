#include "core/match.h"

#include "base/memory.h"

enum { FIRST_BUCKETS = 64, LOOKS_WITHOUT_INDEX = 32, ANY_SOURCE_BIT = 1, ANY_TAG_BIT = 2 };

/* The indexes are numbered like the patterns. A pattern without wildcards needs none, and lends its number. */
enum { INDEX_BY_NUMBER = 0 };

/* Another key under which a message is found. */
struct alias {
    struct match_entry entry;
    struct message *message;
    struct alias *next;
};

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

static struct envelope as_pattern(struct envelope envelope, int pattern)
{
    return (struct envelope){envelope.context, pattern & ANY_SOURCE_BIT ? MPI_ANY_SOURCE : envelope.source,
                             pattern & ANY_TAG_BIT ? MPI_ANY_TAG : envelope.tag};
}

void match_init(struct matcher *matcher)
{
    *matcher = (struct matcher){0};
    resize(&matcher->posted, FIRST_BUCKETS);
    resize(&matcher->unexpected, FIRST_BUCKETS);
    resize(&matcher->aliases, FIRST_BUCKETS);
    list_init(&matcher->held);
}

void match_free(struct matcher *matcher)
{
    free(matcher->posted.buckets);
    free(matcher->unexpected.buckets);
    free(matcher->aliases.buckets);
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
        struct match_entry *entry = find(&matcher->posted, as_pattern(envelope, pattern));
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

/* No pattern looks like this, since its source and tag are not negative. */
static struct envelope numbered(int process, uint32_t number)
{
    return (struct envelope){number >> 31, process, (int32_t)(number & INT32_MAX)};
}

static void add_alias(struct matcher *matcher, struct message *message, int index)
{
    struct alias *alias = memory_allocate(sizeof *alias);

    alias->entry.envelope = index == INDEX_BY_NUMBER ? numbered(message->process, message->number)
                                                     : as_pattern(message->match.envelope, index);
    alias->message = message;
    alias->next = message->aliases;
    message->aliases = alias;
    insert(&matcher->aliases, &alias->entry);
}

void match_hold(struct matcher *matcher, struct message *message)
{
    insert(&matcher->unexpected, &message->match);
    list_append(&matcher->held, &message->by_age);
    message->aliases = NULL;
    for (int index = 0; unlikely(matcher->indexes >> index); index++)
        if (matcher->indexes >> index & 1) add_alias(matcher, message, index);
}

void match_unhold(struct matcher *matcher, struct message *message)
{
    if (!--matcher->unexpected.count) matcher->indexes = 0;
    list_remove(&message->match.link);
    list_remove(&message->by_age);
    for (struct alias *alias; unlikely(alias = message->aliases); free(alias)) {
        message->aliases = alias->next;
        list_remove(&alias->entry.link);
        matcher->aliases.count--;
    }
}

static NOINLINE struct message *find_by_alias(struct matcher *matcher, int index, struct envelope key)
{
    if (!(matcher->indexes >> index & 1))
        list_for_each(link, &matcher->held) add_alias(matcher, CONTAINER_OF(link, struct message, by_age), index);
    if (matcher->unexpected.count) matcher->indexes |= 1U << index;

    struct match_entry *entry = find(&matcher->aliases, key);
    return entry ? CONTAINER_OF(entry, struct alias, entry)->message : NULL;
}

struct message *match_find_unexpected(struct matcher *matcher, struct envelope pattern)
{
    if (likely(!matcher->unexpected.count)) return NULL;

    int index = pattern_of(pattern), looks = matcher->indexes >> index & 1 ? 0 : LOOKS_WITHOUT_INDEX;
    if (!index) {
        struct match_entry *entry = find(&matcher->unexpected, pattern);
        return entry ? CONTAINER_OF(entry, struct message, match) : NULL;
    }
    list_for_each(link, &matcher->held) {
        struct message *message = CONTAINER_OF(link, struct message, by_age);
        if (match_accepts(pattern, message->match.envelope)) return message;
        if (!looks--) return find_by_alias(matcher, index, pattern);
    }
    return NULL;
}

struct message *match_find_numbered(struct matcher *matcher, int process, uint32_t number)
{
    return find_by_alias(matcher, INDEX_BY_NUMBER, numbered(process, number));
}

void match_visit(struct match_table *table, void (*visit)(struct match_entry *, void *), void *context)
{
    for (size_t i = 0; table->count && i <= table->bucket_mask; i++)
        list_for_each_safe(link, &table->buckets[i]) visit(CONTAINER_OF(link, struct match_entry, link), context);
}
