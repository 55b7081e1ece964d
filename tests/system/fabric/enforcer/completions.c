/* The completion queue, and the contexts that it gives back. */
#include "enforcer.h"
#include "support/random.h"

enum { SCRIBBLE = 0x5a };

static size_t owned_bytes(void)
{
    uint64_t mode = personality()->mode;

    return mode & FI_CONTEXT2 ? sizeof(struct fi_context2) : mode & FI_CONTEXT ? sizeof(struct fi_context) : 0;
}

static bool is_scribbled(const void *context)
{
    struct fi_context2 scribbled;

    return !memcmp(context, memset(&scribbled, SCRIBBLE, sizeof scribbled), owned_bytes());
}

void context_check(const void *context)
{
    DEMAND(context && !(owned_bytes() && is_scribbled(context)));
}

ssize_t context_take(ssize_t error, void *context)
{
    if (!error) memset(context, SCRIBBLE, owned_bytes());
    return error;
}

static void context_return(void *context)
{
    DEMAND(is_scribbled(context));
    memset(context, 0, owned_bytes());
}

static ssize_t read_completions(struct fid_cq *queue, void *out, size_t room)
{
    struct adapter *adapter = ADAPTER_OF(queue);
    struct fi_cq_tagged_entry *given = out, *held = adapter->held;
    ssize_t fresh = 0;

    if (adapter->failed) return -FI_EAVAIL;
    while (adapter->held_count < HELD_COMPLETIONS &&
           (fresh = adapter->real.completions.read(queue, held + adapter->held_count, 1)) > 0)
        adapter->held_count += held[adapter->held_count].op_context != &adapter->unreported;
    if (!adapter->held_count) return fresh;

    int giving =
        1 + random_below(&adapter->chance, (size_t)adapter->held_count < room ? adapter->held_count : (int)room);
    for (int i = 0; i < giving; i++) {
        int pick = random_below(&adapter->chance, adapter->held_count);
        given[i] = held[pick];
        held[pick] = held[--adapter->held_count];
        context_return(given[i].op_context);
    }
    return giving;
}

static ssize_t read_failure(struct fid_cq *queue, struct fi_cq_err_entry *failure, uint64_t flags)
{
    struct adapter *adapter = ADAPTER_OF(queue);
    ssize_t count = 1;

    if (adapter->failed)
        *failure = (struct fi_cq_err_entry){.op_context = adapter->failed, .err = FI_EIO};
    else
        count = adapter->real.completions.readerr(queue, failure, flags);
    adapter->failed = NULL;
    if (count == 1 && failure->op_context) context_return(failure->op_context);
    return count;
}

void completions_interpose(struct fid_cq *queue)
{
    INTERPOSE(ADAPTER_OF(queue), completions, queue->ops);
    ADAPTER_OF(queue)->ours.completions.read = read_completions;
    ADAPTER_OF(queue)->ours.completions.readerr = read_failure;
}
