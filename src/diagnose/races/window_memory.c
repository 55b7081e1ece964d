/* The memory of MPI_Win_create must last as long as its window. */
#include "base/memory.h"
#include "diagnose/checks/finding.h"
#include "diagnose/program/frames.h"
#include "diagnose/program/heap.h"
#include "diagnose/program/homes.h"
#include "diagnose/races/races.h"
#include "runtime/runtime.h"

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern __attribute__((weak)) int __asan_address_is_poisoned(const volatile void *address);

struct window_memory {
    struct step_taken creation;
    uintptr_t first, last;
    bool is_gone;
    const char *fate;
    uintptr_t block; /* where its block of the heap begins, or 0 */
    uintptr_t mark;  /* what free would write into that block, or 0 */
    uintptr_t stack; /* where its stack begins, or 0 */
};

/* The part of this thread's stack that the program has in use. It is empty if that cannot be seen whole. */
static struct span program_stack(void)
{
    struct frame frames[FRAMES_SEARCHED];
    int count = frames_walk(frames, FRAMES_SEARCHED);
    uintptr_t site = (uintptr_t)site_of_caller();

    for (int i = 0; count < FRAMES_SEARCHED && i < count; i++)
        if (frames[i].pc == site) return (struct span){(MPI_Aint)frames[i].sp, (MPI_Aint)frames[count - 1].sp};
    return (struct span){0};
}

/* glibc counts the small blocks in a thread's cache as in use, but puts one mark in the second word of each. */
static uintptr_t second_word_of(uintptr_t block)
{
    return ((const volatile uintptr_t *)block)[1]; /* NOLINT(clang-analyzer-unix.Malloc) */
}

static uintptr_t mark_of_cached_blocks(void)
{
    volatile uintptr_t probe = (uintptr_t)memory_zeroed(2, sizeof probe);

    free((void *)probe);
    return second_word_of(probe);
}

static bool is_mapped(const struct window_memory *memory)
{
    return address_is_mapped(memory->first) && address_is_mapped(memory->last);
}

struct window_memory *window_memory_note(const struct window *window, struct step_taken creation)
{
    const struct target *self = window->self;

    if (!self->size) return NULL;

    struct window_memory memory = {creation, self->base, .last = self->base + self->size - 1};
    struct span stack = program_stack();
    struct heap_block block;

    memory.is_gone = !is_mapped(&memory); /* which the check of the arguments has said */
    if (stack.first <= (MPI_Aint)memory.first && (MPI_Aint)memory.first < stack.end)
        memory.stack = stack.end;
    else if (!memory.is_gone && heap_find_block(memory.first, &block) && !block.is_free)
        memory.block = block.start;
    if (memory.block) memory.mark = mark_of_cached_blocks();
    if (memory.block && second_word_of(memory.block) == memory.mark) memory.mark = 0;
    return memory_duplicate(&memory, sizeof memory);
}

static const char *find_fate(const struct window_memory *memory)
{
    struct heap_block block;

    if (memory->stack) {
        struct span stack = program_stack();

        return (uintptr_t)stack.end == memory->stack && memory->first < (uintptr_t)stack.first
                   ? "was on the stack of a function that has returned"
                   : NULL;
    }

    /* This very call may have got the block from malloc. */
    uintptr_t own_block = (uintptr_t)current_call->checks.claims;
    if (!is_mapped(memory) || (memory->first <= own_block && own_block <= memory->last)) return "has been freed";
    if (__asan_address_is_poisoned && __asan_address_is_poisoned((void *)memory->first)) return "has been freed";
    if (!memory->block || !heap_find_block(memory->first, &block)) return NULL;
    if (block.is_free || block.start != memory->block) return "has been freed";
    return memory->mark && second_word_of(block.start) == memory->mark ? "has been freed" : NULL;
}

void window_memory_look(struct window_memory *memory)
{
    if (!memory || memory->is_gone) return;
    memory->fate = find_fate(memory);
    memory->is_gone = memory->fate;
}

void window_memory_check(struct window_memory *memory, bool may_be_reached)
{
    window_memory_look(memory);
    if (memory && memory->fate && (may_be_reached || memory->stack) &&
        finding_is_new(FINDING_RACE, (uintptr_t)memory->creation.site))
        finding_report("the memory of a window %s, on rank %d\nIt was given to %s, and is gone before %s\n"
                       "Keep the memory until MPI_Win_free has returned.",
                       memory->fate, job.rank, finding_place(memory->creation.call, memory->creation.site),
                       finding_place(current_call->name, site_of_caller()));
}

bool window_memory_is_gone(const struct window_memory *memory)
{
    return memory && memory->is_gone;
}
