/* Accumulates by the provider's atomics. They are atomic only among themselves, so a type goes to the provider with all
 * of its operations or with none. One that the provider lacks is made of its compare-and-swap. */
#include "rma/epoch.h"
#include "rma/operation.h"

enum { WORDS_SWAPPED_AT_ONCE = 64 };

/* Bits are compared, since a NaN equals nothing and the two zeros equal each other. */
static MPI_Datatype word_type_of(const struct datatype *element)
{
    switch (element->size) {
    case 1: return MPI_UINT8_T;
    case 2: return MPI_UINT16_T;
    case 4: return MPI_UINT32_T;
    default: return MPI_UINT64_T;
    }
}

bool fabric_does_atomics_on(struct window *window, struct datatype *element)
{
    static const MPI_Op reductions[] = {MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_LAND,
                                        MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR};
    struct lane *lane = window->comm->lane;
    MPI_Datatype type = object_handle(&element->object), word = word_type_of(element);

    if (element == window->fabric_element) return true;
    if (!element->basic || !device_atomic_limit(lane, MPI_REPLACE, type) || !device_atomic_limit(lane, MPI_NO_OP, type))
        return false;
    if (can_be_swapped(element) && !device_atomic_limit(lane, MPI_OP_NULL, type)) return false;

    bool swaps = device_atomic_limit(lane, MPI_OP_NULL, word) && device_atomic_limit(lane, MPI_NO_OP, word);
    for (size_t i = 0; !swaps && i < COUNT_OF(reductions); i++)
        if (can_accumulate(reductions[i], element) && !device_atomic_limit(lane, reductions[i], type)) return false;
    window->fabric_element = element;
    return true;
}

/* Each of these holds a word of any size in its first bytes. */
struct swap {
    uint64_t seen, expected, combined;
    bool done;
};

/* Reads the words, and then swaps in their new values until none has changed in between. A swap that fails shows what
 * to try next. `run` is the whole of the update, and has at most WORDS_SWAPPED_AT_ONCE items. */
static int update_by_swapping(struct target *target, const struct update *update, const struct atomic *run,
                              struct remote_address remote)
{
    struct swap swaps[WORDS_SWAPPED_AT_ONCE] = {0};
    size_t size = update->element->size, left = run->count;
    struct atomic word = {.op = MPI_NO_OP, .type = word_type_of(update->element), .count = 1, .bytes = size};
    struct tally tally = {0};

    for (; left && !tally.error; word.op = MPI_OP_NULL) {
        for (size_t i = 0; i < run->count; i++) {
            struct swap *swap = &swaps[i];

            if (swap->done) continue;
            if (word.op == MPI_OP_NULL) {
                swap->expected = swap->seen;
                op_combine_packed(update->op, update->element, (const char *)run->operands + i * size,
                                  (char *)&swap->expected, (char *)&swap->combined, size);
                word.operands = &swap->combined;
                word.compare = &swap->expected;
            }
            word.results = &swap->seen;
            device_atomic(target->lane, target->process, &word, remote_after(remote, i * size), &tally);
        }
        await_tally(target, &tally, 0);
        for (size_t i = 0; word.op == MPI_OP_NULL && i < run->count; i++) {
            if (swaps[i].done || swaps[i].seen != swaps[i].expected) continue;
            swaps[i].done = true;
            left--;
            if (run->results) memcpy((char *)run->results + i * size, &swaps[i].seen, size);
        }
    }
    return tally.error;
}

size_t fabric_atomic_step(const struct target *target, const struct update *update)
{
    size_t limit = device_atomic_limit(target->lane, update->op, object_handle(&update->element->object));

    return (limit ? limit : WORDS_SWAPPED_AT_ONCE) * update->element->size;
}

void fabric_start_atomic(struct target *target, const struct update *update, const void *operands, void *results,
                         size_t bytes, struct remote_address remote, struct tally *tally)
{
    struct atomic atomic = {.op = update->op,
                            .type = object_handle(&update->element->object),
                            .count = bytes / update->element->size,
                            .bytes = bytes,
                            .operands = operands,
                            .compare = update->compare,
                            .results = results};

    if (device_atomic_limit(target->lane, atomic.op, atomic.type))
        device_atomic(target->lane, target->process, &atomic, remote, tally);
    else if (!tally->error)
        tally->error = update_by_swapping(target, update, &atomic, remote);
}
