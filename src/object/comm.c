#include "object/comm.h"

#include "base/memory.h"

#include <string.h>

enum { WORD_BITS = 64 };

static struct {
    uint64_t *taken;     /* a bit for each id */
    struct comm **comms; /* by id */
    uint32_t words;
    uint32_t first_open_word; /* those before it are full */
    void (*forget)(uint32_t context);
} contexts;

static void grow_contexts(void)
{
    size_t old = contexts.words, words = MAX(2 * old, 1);

    contexts.taken = memory_resize(contexts.taken, words, sizeof *contexts.taken);
    contexts.comms = memory_resize(contexts.comms, words * WORD_BITS, sizeof *contexts.comms);
    memset(contexts.taken + old, 0, (words - old) * sizeof *contexts.taken);
    memset(contexts.comms + old * WORD_BITS, 0, (words - old) * WORD_BITS * sizeof *contexts.comms);
    contexts.taken[0] |= (1 << CONTEXTS_FIXED) - 1;
    contexts.words = words;
}

uint32_t context_reserve(void)
{
    uint32_t word = contexts.first_open_word;

    while (word < contexts.words && contexts.taken[word] == UINT64_MAX) word++;
    if (word == contexts.words) grow_contexts();
    contexts.first_open_word = word;

    int bit = __builtin_ctzll(~contexts.taken[word]);
    contexts.taken[word] |= UINT64_C(1) << bit;
    return word * WORD_BITS + bit;
}

void context_release(uint32_t context)
{
    if (context >= CONTEXT_MEETINGS) return;
    contexts.comms[context] = NULL;
    if (context < CONTEXTS_FIXED) return;
    if (contexts.forget) contexts.forget(context);
    contexts.taken[context / WORD_BITS] &= ~(UINT64_C(1) << context % WORD_BITS);
    contexts.first_open_word = MIN(contexts.first_open_word, context / WORD_BITS);
}

void context_on_release(void (*forget)(uint32_t context))
{
    contexts.forget = forget;
}

struct comm *comm_of_context(uint32_t context)
{
    return context < comm_context_limit() ? contexts.comms[context] : NULL;
}

uint32_t comm_context_limit(void)
{
    return contexts.words * WORD_BITS;
}

static void destroy(struct object *object)
{
    struct comm *comm = (struct comm *)object;

    object_release(comm->send_buffer);
    object_release(comm->coll);
    object_release(comm->topology);
    object_release(comm->hints);
    object_release(comm->within);
    object_release(comm->local);
    object_release(comm->remote);
    object_release(comm->session);
    context_release(comm->context);
    holder_clear(&comm->holder);
    free(comm->remote_contexts);
    free(comm);
}

struct comm *comm_new(uint32_t context, struct group *local, struct group *remote)
{
    struct comm *comm = memory_allocate(sizeof *comm);

    *comm = (struct comm){.rank = local->rank,
                          .size = local->size,
                          .remote_size = remote->size,
                          .local = object_retain(local),
                          .remote = object_retain(remote),
                          .context = context,
                          .remote_context = context,
                          .session = object_retain(local->session)};
    holder_init(&comm->holder, OBJECT_COMM, destroy, errhandler_predefined(MPI_ERRORS_ARE_FATAL));
    if (!contexts.words) grow_contexts();
    if (context < CONTEXT_MEETINGS) contexts.comms[context] = comm;
    return comm;
}

void comm_set_remote_contexts(struct comm *comm, const uint32_t *picked)
{
    int same = 1;

    while (same < comm->remote_size && picked[same] == picked[0]) same++;
    comm->remote_context = picked[0];
    if (same < comm->remote_size) comm->remote_contexts = memory_duplicate(picked, comm->remote_size * sizeof *picked);
}
