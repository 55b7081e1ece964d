#include "diagnose/program/frames.h"

#include "base/compiler.h"

#include <unwind.h>

/* As DWARF numbers it. */
#if defined(__x86_64__)
#define FRAME_POINTER 6
#elif defined(__aarch64__)
#define FRAME_POINTER 29
#endif

struct walk {
    struct frame *frames;
    int count, capacity;
    uintptr_t first_pc; /* the frames before it are the walk's own */
};

/* What the unwinder calls a frame's CFA is that of the function which it has called. */
static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *argument)
{
    struct walk *walk = argument;
    int is_interrupted;
    uintptr_t pc = _Unwind_GetIPInfo(context, &is_interrupted), sp = _Unwind_GetCFA(context);

    if (!walk->count && pc != walk->first_pc) return _URC_NO_REASON;
    if (walk->count) walk->frames[walk->count - 1].cfa = sp;
    if (walk->count == walk->capacity || (!pc && !is_interrupted)) return _URC_END_OF_STACK;

    struct frame *frame = &walk->frames[walk->count++];
    *frame = (struct frame){.pc = pc - !is_interrupted, .sp = sp, .cfa = sp, .is_interrupted = is_interrupted};
#ifdef FRAME_POINTER
    frame->fp = _Unwind_GetGR(context, FRAME_POINTER);
#endif
    return _URC_NO_REASON;
}

NOINLINE int frames_walk(struct frame *frames, int capacity)
{
    struct walk walk = {frames, .capacity = capacity, .first_pc = (uintptr_t)__builtin_return_address(0)};

    _Unwind_Backtrace(take_frame, &walk);
    return walk.count;
}
